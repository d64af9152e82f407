# shellcheck shell=sh
# An `unflushed.*` link names the boot in which files were written that the disk may not have yet.

# flush_later FOLDER
flush_later() {
    set -- "$1"/unflushed.*
    [ -L "$1" ] || return 0
    (
        exec </dev/null >/dev/null 2>&1 3>&-
        sync -f "${1%/*}/" || sync
        rm -f "$@"
    ) &
}
