# shellcheck shell=sh
# Files are unpacked in a folder beside their places, so a broken transfer leaves the old ones whole.

# aim DESTINATION NAME ASIDE. Sets $target as scp would. ASIDE is the name of those folders.
aim() {
    target=$1 aside=$3
    if [ -d "$1" ]; then target=${1%/}/$2; fi
    parent=${target%/}
    parent=${parent%/*}/
    [ -d "$parent" ] || fail "the folder $parent does not exist on the host"
}

receive_file() {
    case $target in */) fail "the folder $target does not exist on the host" ;; esac
    [ ! -d "$target" ] || fail "$target is a folder on the host"
    # A link stays, and the file that it leads to is replaced. A device or a pipe is written to.
    if [ -L "$target" ] && { [ -f "$target" ] || [ ! -e "$target" ]; }; then
        real=$(readlink -f "$target" && echo .) || fail "$target is a link that leads nowhere"
        target=${real%?.}
    fi
    cd "${target%/*}/" || exit
    trap 'discard "$aside"' EXIT
    mkdir -m 700 "$aside"
    tar -xpf -
    if [ -e "$target" ] && [ ! -f "$target" ]; then
        cat "$aside/file" >"$target"
    else
        replace_file "$aside/file" "$target"
    fi
}

# make_folder PATH MODE. Left to tar, a folder that exists would lose its owner, and a link to one
# would be replaced.
make_folder() {
    [ -d "$target/$1" ] || mkdir -m "$2" "${target%/}/$1"
}

# receive_folder FOLDER... These are the folders that get files, each with a slash at its end.
receive_folder() {
    cd "$target" || exit
    status=0
    (umask 077 && tar -xpf -) || status=1
    for folder; do
        [ "$status" != 0 ] || move_in "$folder" || status=1
        discard "$folder$aside"
    done
    return "$status"
}

move_in() (
    cd "$1$aside" || exit
    folder=${PWD%/*}
    set --
    for new in ./* ./.[!.]* ./..?*; do
        exists "$new" || continue
        old=$folder/${new#./}
        if is_folder "$old"; then
            fail "$old is a folder on the host"
        elif [ -f "$old" ] && [ ! -L "$old" ] && [ ! -L "$new" ]; then
            replace_file "$new" "$old" || exit
        else
            set -- "$@" "$new"
        fi
        if [ $# = 100 ]; then
            mv -f "$@" "$folder/" || exit
            set --
        fi
    done
    [ $# = 0 ] || mv -f "$@" "$folder/"
)
