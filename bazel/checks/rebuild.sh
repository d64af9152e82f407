#!/usr/bin/env bash
# Usage: rebuild.sh FOLDER
# Builds the release of the current commit in two clones, and compares them. The first builds as
# usual. The second has an export for its whole cache, no network, and no compiler of the machine's.
# FOLDER keeps the second's cache, so a later run builds only what changed.
set -euo pipefail
work=$(realpath -m "${1:?usage: rebuild.sh FOLDER}")
cd "$(dirname "$0")/../.."
# shellcheck source=bazel/cache.sh
source bazel/cache.sh

# Leaves the release and both binaries in the clone's folder `results`.
build='tools/bazel --batch build //:release //cli:caulk //cli:arm64/caulk &&
    mkdir results && cp bazel-bin/release/* bazel-bin/cli/caulk results &&
    cp bazel-bin/cli/arm64/caulk results/caulk-arm64'

first=$work/first
second=$work/second/elsewhere
rm -rf "$first" "$second"
git clone --quiet . "$first"
git clone --quiet "$first" "$second"

(cd "$first" && tools/export "$work/export.tar" && sh -c "$build")

mkdir -p "$work/cache"
tar --extract --file "$work/export.tar" --directory "$work/cache"
cd "$second"
bazel/checks/isolate.sh "$CAULK_BUILD_CACHE" "$first" -- \
    env CAULK_BUILD_CACHE="$work/cache" sh -c "$build"

(cd "$first/results" && sha256sum ./*) | tee "$work/hashes" | (cd results && sha256sum --check)
echo "Both clones of $(git rev-parse --short HEAD) gave the hashes in $work/hashes"
