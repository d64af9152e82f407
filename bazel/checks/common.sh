# shellcheck shell=bash
# Sourced by the checks.

die() {
    echo "error: $*" >&2
    exit 1
}

# Usage: in_container FOLDER SCRIPT
# Runs SCRIPT in a copy of FOLDER, on a Debian that has no Rust and no network.
in_container() {
    tar --create --dereference --directory "$1" . |
        docker run --rm --interactive --init --network none --workdir /check "$(e2e/hosts/image debian)" \
            sh -euc "tar --extract; $2"
}
