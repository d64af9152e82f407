#!/usr/bin/env bash
# Usage: install.sh PINS
# Installs the packages that PINS lists, once for all checkouts, and prints their prefix.
set -euo pipefail
# shellcheck source=bazel/cache.sh
source "$(dirname "$0")/../cache.sh"
pins=$1
name=$(basename "$pins" .sha256)
prefix=$CAULK_BUILD_CACHE/tools/$name-$(sha256sum <"$pins" | cut -c1-12)

install() {
    local micromamba scratch=$prefix.unpacked archives=() file
    micromamba=$(find_micromamba)
    echo "Installing $name into $prefix" >&2
    "$(dirname "$0")/download.sh" "$pins"

    while read -r _ file; do archives+=("$CAULK_BUILD_CACHE/conda/$file"); done <"$pins"
    rm -rf "$prefix" "$scratch"
    CONDA_PKGS_DIRS=$scratch "$micromamba" create --quiet --yes --no-rc --offline \
        --root-prefix "$scratch" --prefix "$prefix" "${archives[@]}" >&2
    rm -rf "$scratch"

    # Last, as it marks the prefix complete.
    cp "$pins" "$prefix/pins"
}

mkdir -p "$CAULK_BUILD_CACHE/tools"
exec 9>"$prefix.lock"
flock 9
[[ -e $prefix/pins ]] || install
echo "$prefix"
