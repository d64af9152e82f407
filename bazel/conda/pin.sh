#!/usr/bin/env bash
# Usage: pin.sh SPEC... > NAME.sha256
# Prints the pins for conda-forge packages and all that they need, in sha256sum's format.
set -euo pipefail

micromamba create --dry-run --json --yes --prefix "$(mktemp -u)" \
    --override-channels --channel conda-forge "$@" |
    sed -nE 's/^ *"(fn|sha256)": "(.*)",?$/\2/p' |
    while read -r file && read -r hash; do echo "$hash  $file"; done |
    LC_ALL=C sort --unique --key 2
