#!/usr/bin/env bash
# Checks that the released binary is small and needs nothing from the machine that runs it.
set -euo pipefail
# shellcheck source=bazel/checks/common.sh
source bazel/checks/common.sh

files=$TEST_TMPDIR/files
mkdir "$files"
cp -L cli/caulk "$files"

size=$(stat --format %s "$files/caulk")
echo "It has $size bytes"
# An alarm for a dependency that came in by mistake. No feature is to be cut to stay under it.
((size <= 40000000)) || die "the binary has grown past 40 MB; see what was added to Cargo.lock"

echo "It runs in an empty root"
image=$(tar --create --directory "$files" caulk | docker import --message "$TEST_TMPDIR" -)
trap 'docker rmi "$image" >/dev/null' EXIT
version=$(docker run --rm --network none "$image" /caulk --version)
[[ $version == "caulk ${VERSION:?}" ]] || die "--version gave '$version', and Cargo.toml says $VERSION"

echo "It resolves names, whatever nsswitch.conf says"
cp -RL examples bazel/checks/resolve.sh "$files"
in_container "$files" ./resolve.sh
