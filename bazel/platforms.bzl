"""The machines that caulk is built for."""

# `subdir` is conda's name for the machine.
PLATFORMS = {
    "amd64": struct(cpu = "x86_64", subdir = "linux-64", triple = "x86_64-unknown-linux-gnu"),
    "arm64": struct(cpu = "aarch64", subdir = "linux-aarch64", triple = "aarch64-unknown-linux-gnu"),
}

# The one that builds and tests.
HOST = PLATFORMS["amd64"].triple

def product_name(binary, architecture):
    """Returns the name of the target that is the released `binary` for a key of PLATFORMS."""
    return binary if PLATFORMS[architecture].triple == HOST else architecture + "/" + binary

def gnu_tool(triple, tool):
    """Returns the name of the pinned gcc, ar or ranlib that makes code for `triple`."""
    return triple.replace("-unknown-", "-conda-") + "-" + tool
