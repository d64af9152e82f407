#!/usr/bin/env bash
# Usage: licenses.sh FILE CRATE_FOLDER...
# Writes the licence texts of all that is linked in. TITLES has a line for each folder.
set -euo pipefail
exec >"$1"
shift

section() {
    printf '\n======== %s ========\n' "$1"
    shift
    (($#)) || printf '\nIts source holds no licence text.\n'
    for file; do
        printf '\n---- %s ----\n\n' "${file##*/}"
        cat "$file"
    done
}

echo "caulk is linked with the following software."

rust=$TOOLS/share/doc/rust/licenses
glibc=$TOOLS/x86_64-conda-linux-gnu/sysroot/usr/share/licenses/glibc
section "The Rust standard library" "$rust"/{MIT,Apache-2.0,Unicode-3.0}.txt
section "The GNU C Library" "$glibc"/{COPYING.LIB,LICENSES}
section "The GCC runtime library" "$rust"/{GPL-3.0-or-later,GCC-exception-3.1}.txt

while read -r title; do
    # Deep enough for the C libraries that some crates carry.
    mapfile -t texts < <(find -L "$1" -maxdepth 3 -type f ! -name '*.rs' -regextype egrep \
        -iregex '.*/((un)?licen[cs]e|copying|copyright|notice)[^/]*' | sort)
    section "$title" "${texts[@]}"
    shift
done <<<"$TITLES"
