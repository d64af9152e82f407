# shellcheck shell=sh
# Starts every request. Descriptor 3 takes the answer, and must not reach a process that lives on.
set -eu
umask 022
unset CDPATH TAR_OPTIONS
export LC_ALL=C PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}"

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

exists() { [ -e "$1" ] || [ -L "$1" ]; }

is_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }

# Only root can empty a read-only folder as it is.
discard() {
    rm -rf -- "$@" 2>/dev/null && return
    for doomed; do
        if is_folder "$doomed"; then chmod -R u+rwx -- "$doomed" 2>/dev/null || :; fi
    done
    rm -rf -- "$@"
}

