# shellcheck shell=sh
# Brings an image's working copy up to date. Paths are relative to the image's folder. New files are
# made in incoming/ and renamed in, so a full disk leaves no half of one in the working copy.

# enter_image FOLDER
enter_image() {
    is_folder "$1/pristine" || fail "the image's files are not on the host"
    make_private "$1"
    cd "$1" || exit
    ! has_lost_writes || fail "the host restarted before its disk had the image's files"
    image=$PWD
    discard incoming
    trap 'discard "$image/incoming"' EXIT
}

receive_rendered() {
    mkdir incoming incoming/copied
    (cd incoming && tar -xpf -)
}

# unlock FOLDER... Makes read-only folders writable, which a user other than root needs.
unlock() {
    chmod u+rwx "$@" 2>/dev/null || :
}

remove_files() {
    rm -f "$@"
}

# remove_folders FOLDER..., each child before its parent. One that holds other files stays.
remove_folders() {
    rmdir "$@" 2>/dev/null || :
}

replace_ledger() {
    mv -f incoming/placed placed
}

extend_ledger() {
    [ -s placed ] || cat manifest >placed
    cat incoming/placed >>placed
}

# make_folder FOLDER MODE
make_folder() {
    if is_folder "$1"; then return 0; fi
    set_aside "$1"
    mkdir -m "$2" "$1"
}

# copy_in PARENT NAME... PARENT is empty for the image's root, and otherwise starts with a slash.
copy_in() {
    parent=$1
    shift
    (cd "pristine$parent" && cp -a -- "$@" "$image/incoming/copied/")
    move_from incoming/copied "$@"
}

# render_in PARENT NAME...
render_in() {
    parent=$1
    shift
    move_from "incoming/rendered$parent" "$@"
}

move_from() {
    source=$1
    shift
    for name; do set_aside "work$parent/$name"; done
    (cd "$source" && mv -f -- "$@" "$image/work$parent/")
}

# The baseline is removed last, so that damage is found again if it was not all repaired.
finish() {
    if [ "$(stat -c %d work)" != "$(stat -c %d .)" ]; then flush_disk work; fi
    flush .
    rm -f seal
}
