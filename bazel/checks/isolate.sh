#!/usr/bin/env bash
# Usage: isolate.sh FOLDER... -- COMMAND...
# Runs COMMAND with no network, hiding each FOLDER and the machine's compilers, headers and Rust.
set -euo pipefail

if [[ $1 != --inside ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    exec unshare "${as_root[@]}" --mount --net "$0" --inside "$@"
fi
shift

folders=(/usr/include /usr/local/include /usr/lib/gcc /usr/libexec/gcc)
folders+=("${CARGO_HOME:-$HOME/.cargo}" "${RUSTUP_HOME:-$HOME/.rustup}")
while [[ $1 != -- ]]; do
    folders+=("$1")
    shift
done
shift

for folder in "${folders[@]}"; do
    [[ ! -d $folder ]] || mount -t tmpfs hidden "$folder"
done

for program in ar as cargo cc clang g++ gcc ld make micromamba perl pkg-config ranlib rustc; do
    while read -r file; do mount --bind /dev/null "$file"; done < <(type -aP "$program")
    if "$program" --version >/dev/null 2>&1; then
        echo "error: cannot hide $program" >&2
        exit 1
    fi
done

exec "$@"
