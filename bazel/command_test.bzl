"""A test that runs one script."""

load("//bazel/conda:action.bzl", "TOOL_ATTRS")

def _command_test(ctx):
    words = [ctx.file.script.short_path] + [ctx.expand_location(word, ctx.attr.data) for word in ctx.attr.arguments]
    if ctx.files.tools:
        pins = [file.short_path for file in ctx.files.tools]
        words = [ctx.file._run.short_path] + pins + ["--"] + words

    launcher = ctx.actions.declare_file(ctx.label.name + ".test")
    ctx.actions.write(launcher, "#!/bin/sh\nexec '%s' \"$@\"\n" % "' '".join(words), is_executable = True)
    files = [ctx.file._run, ctx.file.script] + ctx.files.tools + ctx.files.data
    return [
        DefaultInfo(executable = launcher, runfiles = ctx.runfiles(files)),
        RunEnvironmentInfo(ctx.attr.env, ctx.attr.env_inherit),
    ]

command_test = rule(
    doc = "Runs `script` with only `tools` on PATH or, if there are none, with the machine's.",
    implementation = _command_test,
    test = True,
    attrs = TOOL_ATTRS | {
        "arguments": attr.string_list(doc = "May use $(rootpath)."),
        "data": attr.label_list(allow_files = True),
        "env": attr.string_dict(),
        "env_inherit": attr.string_list(),
        "script": attr.label(allow_single_file = True, mandatory = True),
    },
)
