"""One rustc call."""

load("//bazel:platforms.bzl", "gnu_tool")
load("//bazel/conda:action.bzl", "ROOT", "TOOL_ATTRS", "pinned_action")

CrateInfo = provider(
    doc = "A compiled crate.",
    fields = {
        "file": "What rustc wrote.",
        "libraries": "depset of the files that rustc reads to use the crate, its own included.",
        "sources": "depset of its and its dependencies' sources.",
    },
)

# No musl standard library is packaged, so glibc is linked in.
_STATIC = [
    "-Ctarget-feature=+crt-static",
    "-Crelocation-model=static",
    "-Cstrip=symbols",
    # A static program would read all of its unwind tables at each start, to register them. With
    # these two names undefined it does not, and a panic finds the tables by their index.
    "-Clink-arg=-Wl,--wrap=__register_frame_info,--wrap=__deregister_frame_info",
]

def package_folder(ctx):
    """Returns the path, from the action's root, of the folder that holds Cargo.toml."""
    return "/".join([part for part in [ctx.label.workspace_root, ctx.attr.folder] if part])

def _arguments(ctx, libraries):
    """Returns what rustc, clippy and rustdoc all take."""
    arguments = [
        package_folder(ctx) + "/" + ctx.attr.root,
        "--crate-name=" + ctx.attr.crate,
        "--target=" + ctx.attr.triple,
        "-Clinker=" + gnu_tool(ctx.attr.triple, "gcc"),
    ]
    arguments += ["--extern=%s=%s" % (name, dep[CrateInfo].file.path) for name, dep in ctx.attr.deps.items()]
    arguments += ["-Ldependency=" + folder for folder in {file.dirname: None for file in libraries.to_list()}]
    return arguments + ctx.attr.flags

def _rust_crate(ctx):
    deps = [dep[CrateInfo] for dep in ctx.attr.deps.values()]
    libraries = depset(transitive = [dep.libraries for dep in deps])
    inputs = depset(ctx.files.srcs + ctx.files.build_script, transitive = [libraries])
    arguments = _arguments(ctx, libraries)
    env = ctx.attr.env | {"CARGO_MANIFEST_DIR": ROOT + "/" + package_folder(ctx)}
    if ctx.file.build_script:
        env["BUILD_SCRIPT_RESULT"] = ROOT + "/" + ctx.file.build_script.path

    # Tests run these, so the path is the one that a running test sees.
    for name, binary in ctx.attr.binaries.items():
        env["CARGO_BIN_EXE_" + name] = ROOT + "/" + binary[CrateInfo].file.short_path

    def report(mnemonic, command, extra_inputs):
        file = ctx.actions.declare_file(ctx.label.name + ".report")
        pinned_action(
            ctx,
            script = ctx.file._report,
            arguments = [file.path, ctx.file._rustc.path] + command,
            inputs = depset([ctx.file._rustc] + extra_inputs, transitive = [inputs]),
            outputs = [file],
            env = env | {"CLIPPY_CONF_DIR": ROOT},
            mnemonic = mnemonic,
        )
        return depset([file])

    if ctx.attr.doctest:
        return [OutputGroupInfo(report = report("Rustdoc", ["rustdoc", "--test"] + arguments, []))]

    if ctx.attr.static:
        arguments += _STATIC + ["-Clink-arg=" + ctx.file._name_services.path]
        inputs = depset([ctx.file._name_services], transitive = [inputs])

    file = ctx.actions.declare_file(ctx.attr.out)
    pinned_action(
        ctx,
        script = ctx.file._rustc,
        arguments = ["rustc", "-Cmetadata=" + ctx.label.name, "--emit=link=" + file.path, "--out-dir=" + file.dirname] + arguments,
        inputs = inputs,
        outputs = [file],
        env = env,
        mnemonic = "Rustc",
        progress_message = "Compiling %{label}",
    )
    clippy = ["clippy-driver", "--emit=metadata", "--out-dir=" + file.dirname + "/" + ctx.label.name + ".clippy"]
    return [
        DefaultInfo(files = depset([file]), executable = file if ctx.attr.out == ctx.label.name else None),
        OutputGroupInfo(report = report("Clippy", clippy + arguments + ctx.attr.lints, [ctx.file._clippy_toml])),
        CrateInfo(
            file = file,
            # A procedural macro has its dependencies linked in.
            libraries = depset([file], transitive = [libraries] if file.extension == "rlib" else []),
            sources = depset(ctx.files.srcs, transitive = [dep.sources for dep in deps]),
        ),
    ]

_ATTRS = TOOL_ATTRS | {
    "binaries": attr.string_keyed_label_dict(providers = [CrateInfo], doc = "For CARGO_BIN_EXE_*."),
    "build_script": attr.label(allow_single_file = True),
    "crate": attr.string(mandatory = True),
    "deps": attr.string_keyed_label_dict(providers = [CrateInfo], doc = "By their names in the code."),
    "doctest": attr.bool(doc = "Run the documentation's examples instead of compiling."),
    "env": attr.string_dict(),
    "flags": attr.string_list(),
    "folder": attr.string(mandatory = True, doc = "The Cargo package's, within the repository."),
    "lints": attr.string_list(doc = "Flags for clippy alone."),
    "out": attr.string(),
    "root": attr.string(mandatory = True, doc = "The crate's first file, within `folder`."),
    "srcs": attr.label_list(allow_files = True),
    "static": attr.bool(doc = "Link a binary that needs no other file."),
    "triple": attr.string(mandatory = True),
    "_clippy_toml": attr.label(allow_single_file = True, default = "//:clippy.toml"),
    "_name_services": attr.label(allow_single_file = True, default = ":name_services.c"),
    "_report": attr.label(allow_single_file = True, default = ":write_report.sh"),
    "_rustc": attr.label(allow_single_file = True, default = ":rustc.sh"),
}

# Either has an output group `report`: what clippy said or, for a doctest, rustdoc.
rust_crate = rule(implementation = _rust_crate, attrs = _ATTRS)
rust_binary = rule(implementation = _rust_crate, attrs = _ATTRS, executable = True)
