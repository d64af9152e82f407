#!/usr/bin/env bash
# Usage: after_setup.sh [COMMAND...]
set -euo pipefail
e2e/setup
exec "$@"
