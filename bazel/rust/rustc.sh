#!/usr/bin/env bash
# Usage: rustc.sh rustc|clippy-driver|rustdoc ARGUMENT...
# Runs the compiler with what the package's build script asked for.
set -euo pipefail

flags=()
if [[ -v BUILD_SCRIPT_RESULT ]]; then
    export OUT_DIR=$BUILD_SCRIPT_RESULT/out
    mapfile -t flags <"$BUILD_SCRIPT_RESULT/flags"
    while read -r assignment; do export "${assignment?}"; done <"$BUILD_SCRIPT_RESULT/env"
fi

# The sandbox's path would make each build differ.
[[ $1 == rustdoc ]] || flags+=("--remap-path-prefix=$(pwd -P)=")

exec "$@" "${flags[@]}"
