# shellcheck shell=sh
# A path here is empty for the image's root, and otherwise starts with a slash.

# enter_image FOLDER
enter_image() {
    is_folder "$1/pristine" || fail "the image's files are not on the host"
    cd "$1" || exit
}

# descend PATH. Makes way to the part that is refreshed.
descend() {
    if exists "pristine$1" && ! is_folder "pristine$1"; then
        fail "${1#/} is not a folder in the image"
    fi
    if ! is_folder "work$1"; then
        discard "work$1"
        mkdir "work$1"
    fi
}

# refresh PATH KEPT... What is kept is never moved, so no interruption can lose it.
refresh() (
    path=$1 holds_kept=
    shift
    for kept; do
        case $kept in
            "$path") if exists "work$path"; then return; fi ;;
            "$path"/*) if is_folder "work$path"; then holds_kept=yes; fi ;;
        esac
    done
    if exists "pristine$path" && ! is_folder "pristine$path"; then holds_kept=; fi
    if [ -z "$holds_kept" ]; then
        discard "work$path"
        fill "$path"
        return
    fi
    for child in "work$path"/* "work$path"/.[!.]* "work$path"/..?*; do
        if exists "$child"; then refresh "${child#work}" "$@"; fi
    done
    for child in "pristine$path"/* "pristine$path"/.[!.]* "pristine$path"/..?*; do
        fill "${child#pristine}"
    done
)

fill() {
    if exists "pristine$1" && ! exists "work$1"; then cp -a "pristine$1" "work$1"; fi
}

# make_folders PATH..., each parent before its children.
make_folders() {
    for path; do
        [ ! -L "work$path" ] || fail "${path#/} is a link, and caulk writes no file through one"
        [ -d "work$path" ] || mkdir "work$path"
    done
}

make_if_missing() {
    exists "work$1" || mkdir "work$1"
}

receive_rendered() {
    cd work || exit
    tar -xpf -
}

# finish FOLDER. The seal is broken last, so that damage is found again if it was not all mended.
finish() {
    [ ! -f "$1/seal" ] || rm -f "$1/seal"
    flush_later "$1"
}
