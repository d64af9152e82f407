#!/usr/bin/env bash
# Usage: after_setup.sh [COMMAND...]. CAULK_E2E_SETUP holds options for the setup.
set -euo pipefail
read -ra options <<<"${CAULK_E2E_SETUP:-}"
e2e/setup "${options[@]}"
exec "$@"
