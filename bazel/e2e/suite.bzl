"""Tests that use this machine's Docker, and so run outside the sandbox."""

load("//bazel:command_test.bzl", "command_test")

# What e2e/setup needs to reach Docker, its cache and the package mirrors.
_USER_ENV = [
    "CAULK_E2E_CACHE",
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

def docker_test(name, command = [], data = [], tags = [], timeout = "long", **kwargs):
    """Runs e2e/setup and then `command`, with this machine's programs."""
    command_test(
        name = name,
        script = Label(":after_setup.sh"),
        arguments = command,
        data = data + ["//e2e:setup_files", "//:vagrant"],
        env_inherit = _USER_ENV,
        tags = ["no-sandbox", "requires-network"] + tags,
        timeout = timeout,
        tools = [],
        **kwargs
    )

def e2e_suite(name, folder, binary, data):
    """Declares NAME on containers, and the manual NAME.vagrant-docker and NAME.vagrant-libvirt."""
    for hosts, suffix, tags, timeout in [
        ("containers", "", [], "long"),
        # Suites take turns on the Vagrant machines, and waiting must not count against a timeout.
        ("vagrant-docker", ".vagrant-docker", ["exclusive", "manual"], "long"),
        ("vagrant-libvirt", ".vagrant-libvirt", ["exclusive", "manual"], "eternal"),
    ]:
        docker_test(
            name = name + suffix,
            command = ["bazel/rust/test.sh", folder, "$(rootpath %s)" % binary],
            data = data + [binary, "//bazel/rust:test.sh", "//cli:caulk"],
            env = {"CAULK_BIN": "../cli/caulk", "CAULK_E2E_HOSTS": hosts},
            tags = tags,
            timeout = timeout,
        )
