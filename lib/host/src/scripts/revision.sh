# shellcheck shell=sh

# advance_revision LEASE REVISION. It is a rename, which most file systems allow on a full disk.
advance_revision() {
    PATH=/usr/bin:/bin:$PATH
    for link in "$1"/revision.*; do
        [ -L "$link" ] && [ "${link##*.}" -lt "$2" ] && mv -f "$link" "$1/revision.$2"
    done
}
