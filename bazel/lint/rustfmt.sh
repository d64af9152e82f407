#!/usr/bin/env bash
# Usage: rustfmt.sh EDITION CRATE_ROOT...
set -euo pipefail
edition=$1
shift

# rustfmt looks for its settings beside a link's target, which is outside the sandbox.
rustfmt --check --edition "$edition" --config-path rustfmt.toml "$@" ||
    { echo "error: this code is not formatted; run cargo fmt --all" >&2; exit 1; }
