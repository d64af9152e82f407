"""Declares the targets that @crates//:graph.bzl describes."""

load("@crates//:graph.bzl", "LINTS", "MEMBERS", "UNITS")
load("//bazel:command_test.bzl", "command_test")
load("//bazel:files.bzl", "package_files")
load("//bazel:platforms.bzl", "HOST")
load("//bazel/rust:build_script.bzl", "build_script")
load("//bazel/rust:crate.bzl", "rust_binary", "rust_crate")
load(":adjustments.bzl", "BUILD_SCRIPT_ENV", "BUILD_SCRIPT_HELPERS")

def _label(key):
    unit = UNITS[key]
    return Label(("//" + unit["owner"] if unit["owner"] else "@crates//") + ":" + unit["name"])

def _unit(unit, srcs):
    is_product = unit["kind"] == "bin" and unit["shipped"] and unit["target_kind"] == "bin"
    common = {key: unit[key] for key in ["folder", "name", "triple"]} | {
        # Wildcards build a unit only if a test or the native binary needs it.
        "tags": [] if is_product and unit["triple"] == HOST else ["manual"],
        "visibility": ["//visibility:public"],
    }
    if unit["kind"] == "script":
        build_script(
            env = unit["env"] | BUILD_SCRIPT_ENV.get(unit["package"], {}),
            helpers = BUILD_SCRIPT_HELPERS.get(unit["package"], {}),
            links = [_label(key) for key in unit["scripts"]],
            program = _label(unit["programs"][0]),
            **common
        )
        return
    (rust_binary if unit["kind"] in ["bin", "test"] else rust_crate)(
        srcs = srcs,
        binaries = {UNITS[key]["target"]: _label(key) for key in unit["programs"]},
        build_script = _label(unit["scripts"][0]) if unit["scripts"] else None,
        doctest = unit["kind"] == "doctest",
        lints = LINTS,
        static = is_product,
        deps = {name: _label(key) for name, key in unit["deps"].items()},
        **(common | {key: unit[key] for key in ["crate", "env", "flags", "out", "root"]})
    )

def third_party_crates():
    """Declares every unit from outside the workspace. Each takes its whole folder as one input."""
    for unit in UNITS.values():
        if not unit["owner"]:
            _unit(unit, [unit["folder"]])
    native.exports_files({unit["folder"]: None for unit in UNITS.values() if not unit["owner"]}.keys())

def rust_test(name, folder, binary, data, **kwargs):
    """Runs a compiled test in the sandbox."""
    command_test(
        name = name,
        script = "//bazel/rust:test.sh",
        arguments = [folder, "$(rootpath %s)" % binary],
        data = [binary] + data,
        tools = [],
        **kwargs
    )

def _report_test(name, units):
    native.filegroup(name = name + ".reports", srcs = [unit["name"] for unit in units], output_group = "report", tags = ["manual"])
    command_test(name = name, script = "//bazel/rust:read_reports.sh", data = [name + ".reports"], size = "small")

def _member(member, data, suite):
    # In //lib, the member lib/yaml has its files under `yaml/` and its tests named `yaml.*`.
    folder = (member["folder"] + "/").removeprefix(native.package_name() + "/")
    prefix = folder.replace("/", ".")
    code = native.glob([folder + "**"], exclude = [folder + "tests/**", "BUILD.bazel"])
    everything = code + native.glob([folder + "tests/**"], allow_empty = True) + data

    for unit in UNITS.values():
        if unit["folder"] == member["folder"]:
            _unit(unit, code if unit["shipped"] else everything)

    units = [UNITS[key] for key in member["units"]]
    for unit in units:
        if unit["kind"] == "test":
            is_suite = unit["target_kind"] == "test"
            name = unit["target"] if is_suite else "unit" if unit["target_kind"] != "bin" else unit["target"] + "_unit"
            (suite if is_suite else rust_test)(
                name = prefix + name,
                folder = member["folder"],
                binary = ":" + unit["name"],
                data = everything + [_label(key) for key in unit["programs"]],
            )
        elif unit["kind"] == "doctest":
            _report_test(prefix + "doctest", [unit])

    _report_test(prefix + "clippy", [unit for unit in units if unit["kind"] not in ["doctest", "script"]])
    command_test(
        name = prefix + "rustfmt",
        script = "//bazel/lint:rustfmt.sh",
        arguments = [member["edition"]] + sorted({member["folder"] + "/" + unit["root"]: None for unit in units}),
        data = native.glob([folder + "**/*.rs"]) + ["//:rustfmt.toml"],
        size = "small",
    )

def cargo_packages(data = [], suite = rust_test):
    """Declares the crates, tests and lints of every Cargo package at or below this folder.

    Args:
      data: files outside the packages that their tests read or include.
      suite: declares an integration test; takes rust_test's arguments.
    """
    package_files()
    for member in MEMBERS:
        if member["owner"] == native.package_name():
            _member(member, data, suite)
