"""Asks the pinned Cargo what to build, so that its manifests stay the one list of dependencies."""

load("//bazel:platforms.bzl", "HOST", "PLATFORMS")
load("//bazel/conda:repository.bzl", "build_cache")
load("//bazel/release:components.bzl", "components")
load(":adjustments.bzl", "PATCHES")
load(":lints.bzl", "lint_flags")
load(":units.bzl", "add_units")

_BUILD = """\
load("@caulk//bazel/cargo:targets.bzl", "third_party_crates")

third_party_crates()
"""

def _cargo(ctx, *arguments):
    tools = ctx.path(ctx.attr.toolchain).realpath.dirname

    # The user's proxy and certificates apply, but nothing that changes how code is compiled.
    environment = {name: None for name in ctx.os.environ if name.startswith(("RUST", "CARGO_BUILD_", "CARGO_PROFILE_"))}
    environment |= {
        "CARGO_CACHE_AUTO_CLEAN_FREQUENCY": "never",
        "CARGO_HOME": build_cache(ctx) + "/cargo",
        "CARGO_TARGET_DIR": str(ctx.path("target")),
        "RUSTC": str(tools.get_child("bin/rustc")),
        # --unit-graph is unstable, which a pinned Cargo makes safe.
        "RUSTC_BOOTSTRAP": "1",
    }
    result = ctx.execute(
        [tools.get_child("bin/cargo")] + list(arguments) + ["--locked", "--manifest-path", ctx.attr.manifest],
        environment = environment,
        timeout = 1800,
        # Cargo reads settings from every folder above this one.
        working_directory = "/",
    )
    if result.return_code:
        fail("cargo %s failed. If Cargo.lock is behind, run `cargo update --workspace`.\n%s" % (arguments[0], result.stderr))
    return json.decode(result.stdout)

def _verify_crates(ctx, lock):
    result = ctx.execute([ctx.attr._verify, lock, build_cache(ctx) + "/cargo"])
    if result.return_code:
        fail(result.stderr)

def _place_member(ctx, package, folder):
    """Gives a workspace member to the nearest BUILD.bazel above it."""
    ctx.watch(package["manifest_path"])

    # Cargo finds members and targets by their files' names.
    tests = folder.get_child("tests")
    for watched in [folder.dirname, folder, folder.get_child("src"), tests] + (tests.readdir() if tests.is_dir else []):
        if watched.is_dir and watched != ctx.workspace_root:
            watched.readdir(watch = "yes")

    package["folder"] = str(folder).removeprefix(str(ctx.workspace_root) + "/")
    parts = package["folder"].split("/")
    above = ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]
    owners = [path for path in above if ctx.workspace_root.get_child(path, "BUILD.bazel").exists]
    if not owners:
        fail("no BUILD.bazel covers %s; copy lib/BUILD.bazel there" % package["folder"])
    package["owner"] = owners[0]

def _place_third_party(ctx, package, folder):
    package["folder"] = "sources/" + folder.basename
    package["owner"] = None
    if package["name"] not in PATCHES:
        ctx.symlink(folder, package["folder"])
        return

    # Cargo's own copy is shared by all checkouts.
    for command in [["mkdir", "-p", "sources"], ["cp", "-R", folder, package["folder"]]]:
        result = ctx.execute(command)
        if result.return_code:
            fail(result.stderr)
    ctx.patch(PATCHES[package["name"]], strip = 1, watch_patch = "yes")

def _cargo_workspace(ctx):
    ctx.watch(ctx.attr.toolchain)
    lock = ctx.workspace_root.get_child("Cargo.lock")
    ctx.watch(lock)
    lints = lint_flags(ctx.read(ctx.attr.manifest, watch = "yes"))

    filters = ["--filter-platform=" + platform.triple for platform in PLATFORMS.values()]
    packages = {package["id"]: package for package in _cargo(ctx, "metadata", "--format-version=1", *filters)["packages"]}
    _verify_crates(ctx, lock)
    for package in packages.values():
        place = _place_third_party if package["source"] else _place_member
        place(ctx, package, ctx.path(package["manifest_path"]).dirname)

    # The product comes first, so that tests reuse its crates and cannot change them.
    units, shipped = {}, {}
    plan = ["--unit-graph", "-Zunstable-options", "--package", ctx.attr.product]
    for name, platform in PLATFORMS.items():
        graph = _cargo(ctx, "build", "--release", "--target", platform.triple, *plan)
        add_units(units, graph, packages, product_platform = name)
        shipped[name] = components(ctx, graph, packages, platform)

    # A graph for each member, so that one's test dependencies turn on no features for another.
    # Naming the product too keeps its features on, which is what makes its crates reusable.
    members = []
    for package in packages.values():
        if package["owner"]:
            graph = _cargo(ctx, "test", "--package", package["name"], "--target", HOST, *plan)
            names = [name for name in add_units(units, graph, packages) if units[name]["folder"] == package["folder"]]
            members.append({key: package[key] for key in ["edition", "folder", "owner"]} | {"units": names})

    product = [package for package in packages.values() if package["name"] == ctx.attr.product][0]
    values = {
        "COMPONENTS": shipped,
        "LINTS": lints,
        "MEMBERS": members,
        "PRODUCT": {key: product[key] for key in ["description", "license", "name", "version"]},
        "UNITS": units,
    }
    ctx.file("graph.bzl", "".join(["%s = %r\n" % value for value in values.items()]))
    ctx.file("BUILD.bazel", _BUILD)

cargo_workspace = repository_rule(
    doc = "Holds the third-party crates' targets, and in graph.bzl the description of every crate.",
    implementation = _cargo_workspace,
    attrs = {
        "manifest": attr.label(mandatory = True),
        "product": attr.string(mandatory = True, doc = "The package whose binary is released."),
        "toolchain": attr.label(mandatory = True),
        "_verify": attr.label(default = ":verify_crates.sh"),
    },
)
