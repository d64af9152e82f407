# shellcheck shell=sh
# An image's baseline, in the file `seal`, lists its files as they were when caulk last left the host.

list_files() {
    unset QUOTING_STYLE BLOCK_SIZE LS_BLOCK_SIZE
    TZ=UTC0 ls -lnRA --full-time pristine work 2>/dev/null
}

# record_baseline FOLDER... An existing baseline stays, and a failure to write one is ignored.
record_baseline() {
    # The first release left these folders readable by all, and no later transfer may come to fix that.
    chmod 700 "$@" 2>/dev/null || :
    for folder; do
        [ ! -s "$folder/seal" ] || continue
        cd "$folder" 2>/dev/null || continue
        if list_files 2>/dev/null >seal.new; then mv -f seal.new seal; else rm -f seal.new; fi
    done
}

# inspect FOLDER. Prints two texts that end in NUL: the baseline and the current listing, if they differ.
inspect() {
    if ! cd "$1" 2>/dev/null; then
        printf 'gone\0\0'
    elif [ ! -s seal ]; then
        inspect_writes "$1"
    elif now=$(list_files || :) && [ "$now" != "$(cat seal)" ]; then
        cat seal
        printf '\0%s\0' "$now"
    else
        printf '\0\0'
    fi
}

# inspect_writes FOLDER. Prints as `inspect` does. Files that a power cut may have emptied count as gone.
inspect_writes() {
    if cd "$1" 2>/dev/null && has_lost_writes; then printf gone; fi
    printf '\0\0'
}
