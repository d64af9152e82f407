# shellcheck shell=sh

# measure FILE. Answers with nothing if the file cannot be finished.
measure() {
    if [ -f "$1" ] && [ ! -L "$1" ] && [ -w "$1" ] && command -v sha256sum >/dev/null; then
        wc -c <"$1" >&3
    fi
}

# decode [DECODER...]
decode() {
    if [ $# = 0 ]; then cat; else "$@"; fi
}

# finish_file FOLDER FILE SHA256 MODE LINE [DECODER...]. The digest is checked, since the start may be
# of another file.
finish_file() {
    (shift 5 && decode "$@") >>"$2"
    sum=$(sha256sum <"$2")
    [ "${sum%% *}" = "$3" ] || return 0
    sync "$2"
    chmod "$4" "$2"
    printf '\n%s' "$5" >>"$1/manifest"
    echo whole >&3
}
