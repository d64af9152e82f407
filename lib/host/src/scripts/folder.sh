# shellcheck shell=sh

# begin_put FOLDER
begin_put() {
    make_private "$1"
    cd "$1" || exit
    discard incoming
    mkdir incoming
    trap 'discard incoming' EXIT
    (cd incoming && tar -xpf -)
}

# rename_into_place PATH... The files are synced first, so that a power cut leaves each one old or new.
rename_into_place() {
    (cd incoming && sync "$@") 2>/dev/null || :
    for path; do
        case $path in */*) [ -d "${path%/*}" ] || mkdir -p "${path%/*}" ;; esac
        mv -f "incoming/$path" "$path"
    done
}

# append PATH TEXT
append() {
    [ -f "$1" ] || fail "$1 is missing"
    printf %s "$2" >>"$1"
    sync "$1" 2>/dev/null || :
}

# pack FOLDER NAME... Leaves out the names that are not there.
pack() {
    cd "$1" || exit
    shift
    for name; do
        shift
        if exists "$name"; then set -- "$@" "$name"; fi
    done
    [ $# = 0 ] || tar -cf - "$@"
}
