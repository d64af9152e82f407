# shellcheck shell=bash
# Sourced by the scripts that make packages.

# Copies what root.sh made, and restores the modes that Bazel does not keep.
copy_root() {
    mkdir -p "$2"
    cp -RL --no-preserve=mode "$1/." "$2"
    chmod 755 "$2"/bin/*
}

# Writes a tar.gz to stdout that depends on nothing but the files' names, modes and contents.
archive() {
    tar --create --format=gnu --sort=name --owner=0 --group=0 --numeric-owner \
        --mtime="@$SOURCE_DATE_EPOCH" "$@" | gzip --best --no-name
}
