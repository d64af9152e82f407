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

# hold_lease FOLDER GENERATION HOLDER [RUN REVISION]. It must work on a full disk, so that room can be made.
hold_lease() {
    [ -d "$1" ] || fail "its lease is gone, as if the host had been installed anew"
    for link in "$1/shell.$$".*; do [ -L "$link" ] || enlist_shell "$1"; done
    if [ "$(readlink "$1/$2")" != "$3" ]; then
        for link in "$1"/[0-9]*; do
            if [ -L "$link" ] && [ "${link##*/}" -ge "$2" ]; then exit 77; fi
        done
        fail_as_put_back
    fi
    true 2>/dev/null >"$1/renewed" || :
    [ $# -gt 3 ] || return 0
    for link in "$1"/revision.*; do
        if [ ! -L "$link" ] && [ "$5" = 0 ]; then
            ln -s . "$1/revision.0" 2>/dev/null || :
        elif [ ! -L "$link" ] || [ "${link##*.}" -lt "$5" ]; then
            fail_as_put_back
        fi
    done
    if [ ! -L "$1/run.$4" ]; then
        for link in "$1"/run.*; do
            if [ -L "$link" ]; then rm -f "$link"; fi
        done
        ln -s . "$1/run.$4" 2>/dev/null || :
    fi
}

fail_as_put_back() {
    fail "it has lost some of this run's work, as after a power cut or a return to a snapshot"
}
