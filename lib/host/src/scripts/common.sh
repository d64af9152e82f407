# shellcheck shell=sh
# Starts every request. Descriptor 3 carries the answer, so no background process may inherit it.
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

# make_private FOLDER. The data root may be open to all, so each of caulk's folders restricts its own mode.
make_private() {
    [ -d "$1" ] || (umask 077 && mkdir -p "$1")
    chmod 700 "$1"
}

