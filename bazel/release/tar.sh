#!/usr/bin/env bash
# Usage: tar.sh FILE ROOT
set -euo pipefail
source bazel/release/common.sh

folder=$(basename "$1" .tar.gz)
copy_root "$2" "$folder"
archive "$folder" >"$1"
