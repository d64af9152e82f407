"""One run of a Cargo build script."""

load("//bazel:platforms.bzl", "HOST", "gnu_tool")
load("//bazel/conda:action.bzl", "ROOT", "TOOL_ATTRS", "pinned_action")
load(":crate.bzl", "CrateInfo", "package_folder")

def _build_script(ctx):
    result = ctx.actions.declare_directory(ctx.label.name)
    program = ctx.attr.program[CrateInfo]
    env = ctx.attr.env | {
        "AR": gnu_tool(ctx.attr.triple, "ar"),
        "CARGO_MANIFEST_DIR": ROOT + "/" + package_folder(ctx),
        "CC": gnu_tool(ctx.attr.triple, "gcc"),
        "HOST": HOST,
        "RANLIB": gnu_tool(ctx.attr.triple, "ranlib"),
        "TARGET": ctx.attr.triple,
    }
    env |= {name: ROOT + "/" + helper.files.to_list()[0].path for name, helper in ctx.attr.helpers.items()}
    pinned_action(
        ctx,
        script = ctx.file._script,
        arguments = [ROOT + "/" + file.path for file in [program.file, result] + ctx.files.links],
        # A build dependency may hold the code to compile, as openssl-src does.
        inputs = depset([program.file] + ctx.files.links + ctx.files.helpers, transitive = [program.sources]),
        outputs = [result],
        env = env,
        mnemonic = "BuildScript",
        progress_message = "Running build script %{label}",
    )
    return [DefaultInfo(files = depset([result]))]

build_script = rule(
    doc = "Gives the folder that build_script.sh describes.",
    implementation = _build_script,
    attrs = TOOL_ATTRS | {
        "env": attr.string_dict(),
        "folder": attr.string(mandatory = True, doc = "The Cargo package's, within the repository."),
        "helpers": attr.string_keyed_label_dict(allow_files = True, doc = "Variables that name a file."),
        "links": attr.label_list(doc = "The build scripts whose DEP_* variables this one reads."),
        "program": attr.label(mandatory = True, providers = [CrateInfo]),
        "triple": attr.string(mandatory = True),
        "_script": attr.label(allow_single_file = True, default = ":build_script.sh"),
    },
)
