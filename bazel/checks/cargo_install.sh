#!/usr/bin/env bash
# Installs the current commit with the machine's cargo, as a user without Bazel does, and runs the
# README's example with it. CARGO_TARGET_DIR may name a folder that keeps the build for a later run.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cargo install --locked --root . --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" caulk
git -C "$checkout" archive HEAD examples | tar --extract
"$checkout/bazel/checks/example.sh" bin/caulk
