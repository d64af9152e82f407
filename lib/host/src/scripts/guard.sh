# shellcheck shell=sh
# Goes before every request to a host whose lease is held. lease.sh describes the folder.

# Whoever takes the lease next stops this shell, so that no half-done transfer goes on behind them.
# That needs a process group that is this login's alone, and that no job is in.
enlist_shell() {
    command -v setsid >/dev/null && find_birth $$ || return 0
    # shellcheck disable=SC2154 # Set by find_birth.
    if [ "$group" = $$ ] || { [ "$group" = "$PPID" ] && [ -n "${SUDO_UID-}" ]; }; then
        ln -s "$birth" "$1/shell.$$.$group" 2>/dev/null || :
    fi
}

# hold_lease FOLDER GENERATION HOLDER RUN. A full disk must not keep anyone from making room.
hold_lease() {
    [ -d "$1" ] || fail "its lease is gone, as if the host had been installed anew"
    for link in "$1/shell.$$".*; do [ -L "$link" ] || enlist_shell "$1"; done
    [ "$(readlink "$1/$2")" = "$3" ] || exit 77
    true 2>/dev/null >"$1/renewed" || :
    if [ -n "$4" ] && [ ! -L "$1/run.$4" ]; then
        rm -f "$1"/run.*
        ln -s . "$1/run.$4" 2>/dev/null || :
    fi
}

