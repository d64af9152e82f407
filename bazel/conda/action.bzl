"""Runs a script as an action, with pinned tools only."""

# Each sandbox has another root, but Cargo's protocol passes absolute paths from one action to the
# next and into binaries. Every action and test opens its root as this descriptor, which gives the
# root one absolute name everywhere.
ROOT = "/proc/self/fd/200"

TOOL_ATTRS = {
    "tools": attr.label_list(allow_files = True, default = ["@toolchain//:pins"]),
    "_run": attr.label(allow_single_file = True, default = ":run.sh"),
}

def pinned_action(ctx, script, arguments, inputs, **kwargs):
    """Like ctx.actions.run, for a rule with TOOL_ATTRS; `inputs` is a depset."""
    ctx.actions.run(
        executable = ctx.file._run,
        arguments = [pins.path for pins in ctx.files.tools] + ["--", script.path] + arguments,
        inputs = depset([script] + ctx.files.tools, transitive = [inputs]),
        **kwargs
    )
