# shellcheck shell=sh
# Runs one job, detached, in the job's folder. The arguments name a function, and stdin has the
# launch text. The job's state is kept in links: they appear whole, and need no disk block.

PIECE_BYTES=8388608
PIECES_KEPT=8

watch_clock() {
    left=$1
    while [ "$left" -gt 0 ]; do
        sleep 1
        [ ! -L status ] || return
        left=$((left - 1))
    done
    program=$(readlink program) || return
    ln -s "$1" timed-out
    end_group "${program%% *}"
}

run() {
    if [ -n "$1" ]; then watch_clock "$1" >/dev/null 2>&1 4>&- & fi
    # In a session of its own, the job can be stopped whole, and its `kill 0` spares this shell.
    printf '%s\n' "$launch" | $(command -v setsid) env -i PATH="$PATH" \
        sh -c '. ./runner' sh become_program 4>&-
    status=$?
    # A program that was stopped has not done its work, whatever it exits with.
    if [ -L stopped ]; then status=143; fi
    if [ -L timed-out ]; then
        wait
        status="timeout"
    fi
    write_status "$status" 2>/dev/null
}

# A success with no status would be run again. Where no new link can be made, the one that was made
# in advance is renamed. Where even that fails, this process holds the status until there is room.
write_status() {
    ln -s "$1" status && return
    if [ "$1" = 0 ]; then mv success status; else rm -f success; fi
    until [ -L status ] || [ ! -L owner ] || ln -s "$1" status; do sleep 1; done
}

# keep STREAM. The job writes to pipes, since `>/dev/stderr` would empty a file. The stream is kept
# in pieces, each named for its offset, so that the oldest can go while a follower reads on.
keep() {
    stream=$1 piece=$1 offset=0
    set -- 0
    while copy_some "$piece"; do
        trim_output
        size=$(wc -c <"$piece") && [ "$size" -ge "$PIECE_BYTES" ] || continue
        true >>"$stream.$((offset + size))" || continue
        offset=$((offset + size))
        piece=$stream.$offset
        set -- "$@" "$offset"
        if [ $# -gt "$PIECES_KEPT" ]; then
            ln -sfn "$1" "$stream-dropped"
            rm -f "$stream" "$stream.$1"
            shift
        fi
    done
    # There is more only if dd has failed.
    tee -a output >>"$piece"
    cat >/dev/null
}

# copy_some FILE. Passes on up to 4 MiB as they come, and fails at the end of the input. A full disk
# must not close the job's pipes.
copy_some() {
    report=$({ dd bs=16384 count=256 2>&3 | { tee -a output >>"$1"; cat; } >/dev/null; } 3>&1)
    # dd reports its reads as WHOLE+PARTIAL, perhaps after a warning.
    reads=${report%% records in*}
    reads=${reads##*[!0-9+]}
    case $reads in [0-9]*+[0-9]*) [ $((${reads%+*} + ${reads#*+})) = 256 ] ;; *) false ;; esac
}

# The file is copied and emptied, and not renamed, because the other stream holds it open.
trim_output() {
    size=$(wc -c <output) && [ "$size" -ge "$PIECE_BYTES" ] || return
    if [ -e output.old ]; then ln -sfn yes cut; fi
    cp output output.old || ln -sfn yes cut
    true >output
}

# supervise SECONDS. SECONDS is empty if there is no time limit.
supervise() {
    launch=$(cat)
    sign owner
    # This lets go of the shell that waits for the job to start.
    exec </dev/null >/dev/null 2>&1
    ln -s 0 success
    { run "$1" 2>&1 >&4 | keep stderr >/dev/null 2>&1 4>&-; } 4>&1 | keep stdout
    ln -s yes drained
}

become_program() {
    sign program
    eval "$(cat)"
}

# Fails if another process is already the job's owner, so two that race cannot both run the job.
sign() {
    find_birth $$
    # shellcheck disable=SC2154 # Set by find_birth.
    ln -s "$birth" "$1" || exit
}

"$@"
