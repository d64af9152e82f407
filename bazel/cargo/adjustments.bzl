"""What particular crates get beyond what Cargo gives them, by package name."""

BUILD_SCRIPT_ENV = {
    # The kernel takes back a process's memory faster than the allocator does.
    "libmimalloc-sys": {"MIMALLOC_DEFINES": "MI_SKIP_COLLECT_ON_EXIT=1"},
    # Compile the bundled zlib without looking for an installed one.
    "libz-sys": {"LIBZ_SYS_STATIC": "1"},
}

# Variables whose value is the path of a file.
BUILD_SCRIPT_HELPERS = {
    "openssl-sys": {"OPENSSL_SRC_PERL": Label(":configure_openssl.sh")},
}

# Only for speed, since `cargo build` does without. A patch's paths name the version that it fits.
PATCHES = {
    "libssh2-sys": Label(":libssh2.patch"),
}
