"""Lists the third-party code in a released binary, for its SBOM and its licence file."""

# The C libraries that crates carry. Each version is read from a line of the library's source.
_BUNDLED = {
    "libssh2-sys": ("libssh2", "BSD-3-Clause", "libssh2/include/libssh2.h", ["#define LIBSSH2_VERSION "]),
    "libz-sys": ("zlib", "Zlib", "src/zlib/zlib.h", ["#define ZLIB_VERSION "]),
    "openssl-src": ("openssl", "Apache-2.0", "openssl/VERSION.dat", ["MAJOR=", "MINOR=", "PATCH="]),
    "zstd-sys": ("zstd", "BSD-3-Clause OR GPL-2.0-only", "zstd/lib/zstd.h", ["#define ZSTD_VERSION_%s " % part for part in ["MAJOR", "MINOR", "RELEASE"]]),
}

# What the toolchain links in, by the start of its conda package's name.
_RUNTIME = {
    "libgcc-devel_{subdir}-": ("libgcc", "GPL-3.0-or-later WITH GCC-exception-3.1"),
    "rust-std-{triple}-": ("rust-std", "MIT OR Apache-2.0"),
    "sysroot_{subdir}-": ("glibc", "LGPL-2.1-or-later"),
}

def _rest_of_line(text, start):
    _, found, rest = ("\n" + text).partition("\n" + start)
    if not found:
        fail("no line starts with `%s`; update bazel/release/components.bzl" % start)
    return rest.partition("\n")[0].strip(' "')

def _component(kind, name, version, license, linked = True, **more):
    purl = "pkg:%s/%s@%s" % (kind, name, version.replace("+", "%2B"))
    return {"license": license, "linked": linked, "name": name, "purl": purl, "version": version} | more

def _crate(package, lock, linked):
    entry = lock.partition('name = "{name}"\nversion = "{version}"\n'.format(**package))[2]
    if not package["license"]:
        fail("%s declares no licence, so it cannot be released" % package["name"])
    return _component(
        "cargo",
        package["name"],
        package["version"],
        package["license"].replace(" / ", "/").replace("/", " OR "),
        linked = linked,
        folder = package["folder"],
        sha256 = _rest_of_line(entry, "checksum ="),
    )

def _bundled(ctx, package):
    name, license, file, starts = _BUNDLED[package["name"]]
    text = ctx.read(package["folder"] + "/" + file, watch = "no")
    return _component("generic", name, ".".join([_rest_of_line(text, start) for start in starts]), license)

def _runtime(pins, platform):
    files = "\n".join([line.partition("  ")[2] for line in pins.splitlines()])
    return [
        _component("generic", name, _rest_of_line(files, start.format(subdir = platform.subdir, triple = platform.triple)).partition("-")[0], license)
        for start, (name, license) in _RUNTIME.items()
    ]

def components(ctx, graph, packages, platform):
    """Returns a dict for each component of the product whose unit graph is given.

    Args:
      ctx: the context of cargo_workspace.
      graph: what `cargo --unit-graph` printed.
      packages: what `cargo metadata` printed, by id, each with its `folder`.
      platform: the graph's value in PLATFORMS.
    """
    lock = ctx.read(ctx.workspace_root.get_child("Cargo.lock"))

    # A unit with no platform runs during the build.
    linked = {unit["pkg_id"]: None for unit in graph["units"] if unit["platform"]}
    found = _runtime(ctx.read(ctx.attr.toolchain), platform)
    for id in {unit["pkg_id"]: None for unit in graph["units"]}:
        package = packages[id]
        is_carrier = package["name"] in _BUNDLED
        if package["source"]:
            found.append(_crate(package, lock, linked = id in linked or is_carrier))
        if is_carrier:
            found.append(_bundled(ctx, package))
    return sorted(found, key = lambda component: component["purl"])
