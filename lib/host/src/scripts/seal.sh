# shellcheck shell=sh
# An image's seal lists its files as they were when caulk last left the host.

list_files() {
    unset QUOTING_STYLE BLOCK_SIZE LS_BLOCK_SIZE
    TZ=UTC0 ls -lnRA --full-time pristine work 2>/dev/null
}

# seal FOLDER... A seal that is there stays, and one that cannot be made is done without.
seal() {
    # The first release left these folders open, and a copy that would close one may never come.
    chmod 700 "$@" 2>/dev/null || :
    for folder; do
        [ ! -s "$folder/seal" ] || continue
        cd "$folder" 2>/dev/null || continue
        if list_files 2>/dev/null >seal.new; then mv -f seal.new seal; else rm -f seal.new; fi
    done
}

# inspect FOLDER. Prints two texts that end in NUL: the seal and what is there now, if they differ.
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

# inspect_writes FOLDER. Prints as `inspect` does. Files that may be empty are as good as gone.
inspect_writes() {
    if cd "$1" 2>/dev/null && has_lost_writes; then printf gone; fi
    printf '\0\0'
}
