# shellcheck shell=sh
# An `unflushed.*` link names the boot in which files were written that the disk may not have yet.

boot=unknown
read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id || :

# Whether the host has restarted since files were written to the current folder and not flushed.
has_lost_writes() {
    for link in unflushed.*; do
        if [ -L "$link" ] && [ "$(readlink "$link")" != "$boot" ]; then return 0; fi
    done
    return 1
}

# flush FOLDER. A step is recorded only after this, since a power cut could otherwise leave empty
# files where the record has whole ones, and an empty script succeeds.
flush() {
    flush_disk "$1"
    rm -f "$1"/unflushed.*
}

flush_disk() {
    complaint=$(sync -f "$1/" 2>&1) && return
    # An old `sync` has no -f. A failure to write to the disk must not be mistaken for that.
    case $complaint in *"error syncing"* | *syncfs*) fail "$complaint" ;; *) sync ;; esac
}

