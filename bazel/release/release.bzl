"""Declares the files of a release."""

load("@crates//:graph.bzl", "COMPONENTS", "PRODUCT")
load("//bazel:files.bzl", "text_file")
load("//bazel:platforms.bzl", "PLATFORMS", "product_name")
load(":sbom.bzl", "sbom")
load(":step.bzl", "step")

_TOOLCHAIN = ["@toolchain//:pins"]

def _step(name, script, **kwargs):
    step(name = name, script = Label(":" + script), tags = ["manual"], **kwargs)
    return name

def _licenses(name, components):
    crates = [component for component in components if component["linked"] and "folder" in component]
    return _step(
        name,
        "licenses.sh",
        srcs = ["@crates//:" + crate["folder"] for crate in crates],
        env = {"TITLES": "\n".join(["{name} {version} ({license})".format(**crate) for crate in crates])},
        out = name + ".txt",
    )

def _packages(name, architecture, manuals):
    """Declares the packages and the SBOM of one architecture, and returns their targets."""
    platform, components = PLATFORMS[architecture], COMPONENTS[architecture]
    prefix = "%s.%s." % (name, architecture)

    root = _step(prefix + "root", "root.sh", srcs = [
        "//cli:" + product_name(PRODUCT["name"], architecture),
        manuals,
        "LICENSE",
        _licenses(prefix + "licenses", components),
    ])

    # dpkg and rpm sort a version with ~ before the release that it leads to.
    env = {key.upper(): value for key, value in PRODUCT.items()} | {
        "ARCHITECTURE": architecture,
        "CPU": platform.cpu,
        "PACKAGE_VERSION": PRODUCT["version"].replace("-", "~"),
    }
    files = {
        "deb": "{NAME}_{VERSION}_{ARCHITECTURE}.deb",
        "rpm": "{NAME}-{VERSION}-1.{CPU}.rpm",
        "tar": "{NAME}-{VERSION}-linux-{ARCHITECTURE}.tar.gz",
    }
    packages = [
        _step(
            prefix + kind,
            kind + ".sh",
            srcs = [root],
            env = env,
            out = prefix + "out/" + file.format(**env),
            tools = _TOOLCHAIN + (["@rpm//:pins"] if kind == "rpm" else []),
        )
        for kind, file in files.items()
    ]
    text_file(
        name = prefix + "sbom",
        out = prefix + "out/{NAME}-{VERSION}-linux-{ARCHITECTURE}.cdx.json".format(**env),
        text = sbom(PRODUCT, architecture, components),
        tags = ["manual"],
    )
    return packages + [prefix + "sbom"]

def release(name):
    """Declares the folder NAME, with every package and SHA256SUMS, and NAME.ARCHITECTURE.KIND."""
    manuals = _step(name + ".manuals", "manuals.sh", srcs = ["//cli:" + PRODUCT["name"]])
    files = [file for architecture in PLATFORMS for file in _packages(name, architecture, manuals)]
    _step(name, "gather.sh", srcs = files)
