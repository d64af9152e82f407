#!/usr/bin/env bash
# Usage: run.sh PINS... -- COMMAND...
# Runs COMMAND with only the pinned tools on PATH. TOOLS is the first set's prefix.
set -euo pipefail

prefixes=()
while [[ $1 != -- ]]; do
    prefixes+=("$(dirname "$(realpath "$1")")")
    shift
done
shift

printf -v PATH '%s/bin:' "${prefixes[@]}"
export PATH=${PATH%:} TOOLS=${prefixes[0]}
export LC_ALL=C TZ=UTC SOURCE_DATE_EPOCH=1 ZERO_AR_DATE=1
umask 022

# See ROOT in action.bzl.
exec 200<.
exec "$@"
