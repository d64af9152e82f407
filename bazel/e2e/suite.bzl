"""Tests that use this machine's Docker, and so run outside the sandbox."""

load("//bazel:command_test.bzl", "command_test")

# What e2e/setup needs to reach Docker, its cache and the package mirrors, and a suite to find the
# previous release.
_USER_ENV = [
    "CAULK_E2E_CACHE",
    "CAULK_PREVIOUS_BIN",
    "CURL_CA_BUNDLE",
    "DOCKER_HOST",
    "HOME",
    "PATH",
    "SSL_CERT_FILE",
    "XDG_CACHE_HOME",
    "http_proxy",
    "https_proxy",
    "no_proxy",
]

# By suite, what it needs of e2e/setup beyond what all do.
_SETUP_OPTIONS = {
    "kubernetes": "--kubernetes=1.31.4 --kubernetes=1.32.3 --kubernetes=1.33.4 --kubernetes=1.34.3 --debian13",
    "kubernetes_one_node": "--kubernetes=1.34.3",
    "kubernetes_small": "--kubernetes=1.33.4 --kubernetes=1.34.3",
}

# These take too long for every run.
_MANUAL = ["kubernetes", "kubernetes_one_node"]

# With other suites beside them on two cores, these come close to the usual limit of 15 minutes.
_SLOW = ["apps", "cluster", "kubernetes_small"]

# A long suite that starts last would run alone at the end, so these run in parts.
_SHARDS = {"apps": 4, "cluster": 2}

# This suite is the longest, and its tests share one cluster. The others wait for //e2e:head_start.
_FIRST = "kubernetes_small"

# Vagrant runs one test at a time. These modules are slow, and are about the API server and not the host.
_NOT_ON_VAGRANT = {"apps": [
    "data::",
    "drift::",
    "helm::",
    "helmfile_charts::",
    "kube::",
    "moves::",
    "pruning::",
    "readiness::",
    "removal::",
    "right_cluster::",
    "stuck::",
]}

def docker_test(name, command = [], data = [], tags = [], timeout = "long", **kwargs):
    """Runs e2e/setup and then `command`, with this machine's programs."""
    command_test(
        name = name,
        script = Label(":after_setup.sh"),
        arguments = command,
        data = data + ["//e2e:setup_files", "//:rootfs", "//:vagrant"],
        env_inherit = _USER_ENV,
        tags = ["no-sandbox", "requires-network"] + tags,
        timeout = timeout,
        tools = [],
        **kwargs
    )

def e2e_suite(name, folder, binary, data):
    """Declares NAME on containers, and the manual NAME.vagrant-docker and NAME.vagrant-libvirt."""
    is_manual = name in _MANUAL
    timeout = "eternal" if is_manual or name in _SLOW else "long"
    skips = ["--skip=" + module for module in _NOT_ON_VAGRANT.get(name, [])]
    for hosts, suffix, tags, limit in [
        ("containers", "", ["exclusive", "manual"] if is_manual else [], timeout),
        # Suites take turns on the Vagrant machines, and waiting must not count against a timeout.
        ("vagrant-docker", ".vagrant-docker", ["exclusive", "manual"], timeout),
        ("vagrant-libvirt", ".vagrant-libvirt", ["exclusive", "manual"], "eternal"),
    ]:
        docker_test(
            name = name + suffix,
            command = ["bazel/rust/test.sh", folder, "$(rootpath %s)" % binary] +
                      ([] if hosts == "containers" else skips),
            data = data + [binary, "//bazel/rust:test.sh", "//cli:caulk"] +
                   ([] if name == _FIRST else ["//e2e:head_start"]),
            env = {
                "CAULK_BIN": "../cli/caulk",
                "CAULK_E2E_HOSTS": hosts,
                "CAULK_E2E_SETUP": _SETUP_OPTIONS.get(name, ""),
            },
            shard_count = _SHARDS.get(name + suffix),
            tags = tags,
            timeout = limit,
        )
