# shellcheck shell=sh

# advance_revision LEASE REVISION. A rename needs no room on the disk. Where it fails all the same, the
# link goes, since one that lags would make the host look as if it had been put back.
advance_revision() {
    PATH=/usr/bin:/bin:$PATH
    for link in "$1"/revision.*; do
        if [ -L "$link" ] && [ "${link##*.}" -lt "$2" ]; then
            mv -f "$link" "$1/revision.$2" || rm -f "$link"
        fi
    done
}
