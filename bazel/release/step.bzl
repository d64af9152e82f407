"""One step of packaging."""

load("//bazel/conda:action.bzl", "TOOL_ATTRS", "pinned_action")

def _step(ctx):
    out = ctx.outputs.out or ctx.actions.declare_directory(ctx.label.name)
    pinned_action(
        ctx,
        script = ctx.file.script,
        arguments = [out.path] + [file.path for file in ctx.files.srcs],
        inputs = depset(ctx.files.srcs + [ctx.file._common]),
        outputs = [out],
        env = ctx.attr.env,
        mnemonic = "Package",
    )
    return [DefaultInfo(files = depset([out]))]

step = rule(
    doc = "Runs `script OUT SRCS...`. With no `out`, the result is a folder named as the target.",
    implementation = _step,
    attrs = TOOL_ATTRS | {
        "env": attr.string_dict(),
        "out": attr.output(),
        "script": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "_common": attr.label(allow_single_file = True, default = ":common.sh"),
    },
)
