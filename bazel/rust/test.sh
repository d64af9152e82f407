#!/usr/bin/env bash
# Usage: test.sh PACKAGE_FOLDER PROGRAM [ARGUMENT...]
# Runs a test binary as Cargo would: in its package's folder, among real files.
set -euo pipefail

# Bazel lays data out as links, and caulk treats a link differently from a file.
root=$TEST_TMPDIR/workspace
cp -RL . "$root"
chmod -R u+w "$root"

# See ROOT in bazel/conda/action.bzl.
exec 200<"$root"
export CARGO_MANIFEST_DIR=$root/$1
program=$root/$2
shift 2

cd "$CARGO_MANIFEST_DIR"
set -- "$@" ${TESTBRIDGE_TEST_ONLY:+"$TESTBRIDGE_TEST_ONLY"}
if [[ -v TEST_TOTAL_SHARDS ]]; then
    touch "$TEST_SHARD_STATUS_FILE"
    names=$("$program" --list "$@" | sed -n "s/: test$//p" | sed -n "$((TEST_SHARD_INDEX + 1))~${TEST_TOTAL_SHARDS}p")
    # A shard with no test gets an empty name, which matches none.
    mapfile -t names <<<"$names"
    set -- --exact "${names[@]}"
fi
exec "$program" "$@"
