#!/usr/bin/env bash
# Usage: download.sh PINS
# Makes the cache hold every package that PINS lists. Only a missing one needs the network.
set -euo pipefail
# shellcheck source=bazel/cache.sh
source "$(dirname "$0")/../cache.sh"
pins=$(realpath "$1")
mkdir -p "$CAULK_BUILD_CACHE/conda"
cd "$CAULK_BUILD_CACHE/conda"

missing=()
while read -r _ file; do
    # rust-1.94.0-h53717f1_1.conda is asked for as rust=1.94.0=h53717f1_1.
    [[ -e $file ]] || missing+=("$(sed -E 's/-([^-]+)-([^-]+)\.(conda|tar\.bz2)$/=\1=\2/' <<<"$file")")
done <"$pins"

if ((${#missing[@]})); then
    micromamba=$(find_micromamba)
    scratch=$(mktemp -d "$PWD/download.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    if ! CONDA_PKGS_DIRS=$scratch/packages "$micromamba" create --quiet --yes --download-only --no-deps \
        --root-prefix "$scratch" --prefix "$scratch/unused" \
        --override-channels --channel conda-forge "${missing[@]}" >&2; then
        echo "error: cannot download the packages in $pins; for a site with no network, see tools/export" >&2
        exit 1
    fi
    find "$scratch/packages" \( -name '*.conda' -o -name '*.tar.bz2' \) -type f -exec mv -t . {} +
fi

if ! sha256sum --check --quiet "$pins" >&2; then
    echo "error: these packages are not the pinned ones; remove them from $PWD and try again" >&2
    exit 1
fi
