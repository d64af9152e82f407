#!/usr/bin/env bash
# Usage: gather.sh FOLDER FILE...
set -euo pipefail

cp --target-directory "$@"
cd "$1"
files=(*)
sha256sum "${files[@]}" >SHA256SUMS
