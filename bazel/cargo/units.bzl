"""Merges Cargo's unit graphs into one set of targets.

A unit is one call of rustc or one run of a build script. It is named after what defines it, so
graphs share the units that they agree on, and a change in one crate renames no unrelated one.
"""

load("//bazel:platforms.bzl", "HOST", "product_name")

_PACKAGE_FIELDS = ["description", "homepage", "license", "name", "repository", "rust_version", "version"]

def _kind(unit):
    if unit["mode"] != "build":
        return {"doctest": "doctest", "run-custom-build": "script", "test": "test"}[unit["mode"]]
    types = unit["target"]["crate_types"]
    return types[0] if types[0] in ["bin", "proc-macro"] else "lib"

def _dependencies_first(units):
    """Returns the units' indexes in that order. Starlark has no recursion."""
    done = {}
    for _ in units:
        for index, unit in enumerate(units):
            if index not in done and all([dep["index"] in done for dep in unit["dependencies"]]):
                done[index] = None
        if len(done) == len(units):
            break
    return done.keys()

def _key(unit, package, deps):
    """Returns what tells a unit from the others of its package. The profile does not."""
    kind = _kind(unit)
    key = [kind, unit["target"]["kind"], unit["target"]["name"], unit["platform"], unit["features"]]

    # What a program does is the same whatever else its libraries could do. This is what keeps
    # OpenSSL from being compiled again when a test turns on a feature of libc.
    if kind == "script":
        deps = [dep for dep in deps if dep["kind"] == "script"]
    elif kind in ["bin", "proc-macro"]:
        deps = []
    digest = hash(repr(key + sorted([dep["name"] for dep in deps]))) & 0xffffffff
    return "%s-%s-%s-%x" % (package["name"], package["version"].replace("+", "_"), kind, digest)

def _package_env(package):
    env = {"CARGO_PKG_" + field.upper(): package[field] or "" for field in _PACKAGE_FIELDS}
    numbers, _, pre = package["version"].partition("+")[0].partition("-")
    for part, value in zip(["MAJOR", "MINOR", "PATCH", "PRE"], numbers.split(".") + [pre]):
        env["CARGO_PKG_VERSION_" + part] = value
    return env | {"CARGO_PKG_AUTHORS": ":".join(package["authors"])}

def _script_env(unit, package):
    profile = unit["profile"]
    env = {"CARGO_FEATURE_" + feature.upper().replace("-", "_"): "1" for feature in unit["features"]}
    if package["links"]:
        env["CARGO_MANIFEST_LINKS"] = package["links"]
    return env | {
        "CARGO_CFG_FEATURE": ",".join(unit["features"]),
        "DEBUG": "false",
        "OPT_LEVEL": profile["opt_level"],
        "PROFILE": "release" if profile["name"] == "release" else "debug",
    }

def _lto_flags(unit):
    """Only the released binary pays for link-time optimisation.

    Its libraries hold bitcode for that, and machine code too, which the tests link as it is.
    """
    lto = unit["profile"]["lto"]

    # A unit with no platform runs during the build.
    if lto in ["false", "off"] or not unit["platform"]:
        return ["-Cembed-bitcode=no"]
    return ["-Cembed-bitcode=yes"] + (["-Clto=" + lto] if _kind(unit) == "bin" else [])

def _flags(unit, package):
    kind, profile = _kind(unit), unit["profile"]
    flags = ["--edition=" + unit["target"]["edition"]]
    flags += ['--cfg=feature="%s"' % feature for feature in unit["features"]]
    if kind == "doctest":
        return flags
    flags += [
        "--test" if kind == "test" else "--crate-type=" + kind,
        "-Copt-level=" + profile["opt_level"],
        "-Cdebug-assertions=" + str(profile["debug_assertions"]).lower(),
        "-Coverflow-checks=" + str(profile["overflow_checks"]).lower(),
    ]
    flags += _lto_flags(unit)
    if profile["codegen_units"] and profile["opt_level"] != "0":
        flags.append("-Ccodegen-units=%d" % profile["codegen_units"])
    if kind == "proc-macro":
        flags += ["--extern=proc_macro", "-Cprefer-dynamic"]
    if package["source"]:
        flags.append("--cap-lints=allow")
    return flags

def _describe(key, unit, package, deps):
    kind, target = _kind(unit), unit["target"]
    crate = target["name"].replace("-", "_")
    return {
        "crate": crate,
        "deps": {dep["extern"]: dep["name"] for dep in deps if dep["kind"] in ["lib", "proc-macro"]},
        "env": _package_env(package) | (_script_env(unit, package) if kind == "script" else {"CARGO_CRATE_NAME": crate}),
        "flags": _flags(unit, package),
        "folder": package["folder"],
        "kind": kind,
        "name": key,
        "out": {"lib": "lib%s-%s.rlib" % (crate, key), "proc-macro": "lib%s-%s.so" % (crate, key)}.get(kind, key),
        "owner": package["owner"],
        "package": package["name"],
        "programs": [dep["name"] for dep in deps if dep["kind"] == "bin"],
        "root": target["src_path"].removeprefix(package["manifest_path"].removesuffix("Cargo.toml")),
        "scripts": [dep["name"] for dep in deps if dep["kind"] == "script"],
        "target": target["name"],
        "target_kind": target["kind"][0],
        "triple": unit["platform"] or HOST,
    }

def add_units(units, graph, packages, product_platform = None):
    """Adds a graph's new units to `units`, and returns the keys of all its units.

    Args:
      units: descriptions by key. The first description of a unit stands.
      graph: what `cargo --unit-graph` printed.
      packages: what `cargo metadata` printed, by id, each with its `folder` and `owner`.
      product_platform: for a graph whose roots are released, their key in PLATFORMS.
    """
    keys = {}
    for index in _dependencies_first(graph["units"]):
        unit = graph["units"][index]
        package = packages[unit["pkg_id"]]
        deps = [
            {"extern": dep["extern_crate_name"], "kind": units[keys[dep["index"]]]["kind"], "name": keys[dep["index"]]}
            for dep in unit["dependencies"]
        ]
        key = _key(unit, package, deps)
        keys[index] = key
        if key in units:
            continue
        units[key] = _describe(key, unit, package, deps) | {"shipped": bool(product_platform)}
        if product_platform and index in graph["roots"]:
            name = product_name(unit["target"]["name"], product_platform)
            units[key] |= {"name": name, "out": name}
    return keys.values()
