# shellcheck shell=sh

# aim DESTINATION NAME. Sets $target as scp would.
aim() {
    target=$1
    if [ -d "$1" ]; then target=${1%/}/$2; fi
    parent=${target%/}
    parent=${parent%/*}/
    [ -d "$parent" ] || fail "the folder $parent does not exist on the host"
}

# The file is unpacked beside its place, so a broken transfer leaves the old one whole.
receive_file() {
    case $target in */) fail "the folder $target does not exist on the host" ;; esac
    [ ! -d "$target" ] || fail "$target is a folder on the host"
    aside=$parent.caulk-upload.$$
    trap 'rm -rf "$aside"' EXIT
    mkdir -m 700 "$aside"
    (cd "$aside" && tar -xpf -)
    # A link, a device or a mounted file is written to, and not replaced.
    if [ -L "$target" ] || { [ -e "$target" ] && [ ! -f "$target" ]; }; then
        cat "$aside/file" >"$target"
    elif ! mv -f "$aside/file" "$target" 2>/dev/null; then
        cat "$aside/file" >"$target"
    fi
}

# make_folder PATH MODE. Left to tar, a folder that exists would lose its owner, and a link to one
# would be replaced.
make_folder() {
    [ -d "$target/$1" ] || mkdir -m "$2" "${target%/}/$1"
}

receive_folder() {
    cd "$target" || exit
    tar -xpf -
}
