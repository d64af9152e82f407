# shellcheck shell=sh

# write_private PATH TEXT
write_private() {
    (umask 077 && mkdir -p "${1%/*}/")
    [ ! -d "$1" ] || fail "$1 is a folder on the host"
    aside=${1%/*}/.caulk-write.$$
    discard "$aside"
    if ! (umask 077 && printf %s "$2" >"$aside"); then
        discard "$aside"
        fail "$1 could not be written; see whether its disk is full"
    fi
    # A power cut must not leave a service with an empty file.
    sync "$aside" 2>/dev/null || :
    mv -f "$aside" "$1"
    sync "${1%/*}/" 2>/dev/null || :
}
