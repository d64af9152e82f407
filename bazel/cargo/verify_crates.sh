#!/usr/bin/env bash
# Usage: verify_crates.sh CARGO_LOCK CARGO_HOME
# Cargo checks a crate only as it downloads it, and so would trust one that an export brought.
set -euo pipefail

pins=$(sed -nE '/^name = /h; /^version = /H
    /^checksum = / { G; s/checksum = "(.*)"\nname = "(.*)"\nversion = "(.*)"/\1  \2-\3.crate/p }' "$1")

for folder in "$2"/registry/cache/*/; do
    if ! (cd "$folder" && sha256sum --check --quiet --ignore-missing <<<"$pins" >&2); then
        echo "error: these crates are not those in Cargo.lock; remove $2 and try again" >&2
        exit 1
    fi
done
