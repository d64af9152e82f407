# shellcheck shell=bash
# Sourced: names the one folder that holds the build's tools, sources and results.
CAULK_BUILD_CACHE=$(realpath -m "${CAULK_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/caulk-build}")
export CAULK_BUILD_CACHE

# Prints the machine's micromamba, or else the one that an export brought.
find_micromamba() {
    PATH=$PATH:$CAULK_BUILD_CACHE/bin command -v micromamba && return
    echo "error: micromamba is missing; install it as https://mamba.readthedocs.io describes" >&2
    return 1
}
