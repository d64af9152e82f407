"""What particular crates' build scripts need beyond Cargo's protocol, by package name."""

BUILD_SCRIPT_ENV = {
    # Compile the bundled zlib without looking for an installed one.
    "libz-sys": {"LIBZ_SYS_STATIC": "1"},
}

# Variables whose value is the path of a file.
BUILD_SCRIPT_HELPERS = {
    "openssl-sys": {"OPENSSL_SRC_PERL": Label(":configure_openssl.sh")},
}
