#!/usr/bin/env bash
# Usage: root.sh FOLDER CAULK MANUALS LICENSE THIRD_PARTY_LICENSES
# Fills FOLDER with what every package installs, laid out as /usr is.
set -euo pipefail
root=$1

mkdir -p "$root"/{bin,share/doc/caulk}
cp "$2" "$root/bin/caulk"
cp -RL --no-preserve=mode "$3/." "$root/share"
cp "$4" "$root/share/doc/caulk/LICENSE"
cp "$5" "$root/share/doc/caulk/THIRD-PARTY-LICENSES"
