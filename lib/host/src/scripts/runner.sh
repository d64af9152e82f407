# shellcheck shell=sh
# Runs one job, detached, in the job's folder. The arguments name a function, and stdin has the
# launch text. The job's state is kept in links: they appear whole, and need no disk block.

stop_job() {
    kill "-$1" "-$pid" 2>/dev/null || kill "-$1" "$pid" 2>/dev/null
}

watch_clock() {
    left=$1
    while [ "$left" -gt 0 ]; do
        sleep 1
        [ ! -L status ] || return
        left=$((left - 1))
    done
    pid=$(readlink program) || return
    pid=${pid%% *}
    ln -s "$1" timed-out
    stop_job TERM
    for _ in 1 2 3 4 5; do
        stop_job 0 || return
        sleep 1
    done
    stop_job KILL
}

run() {
    if [ -n "$1" ]; then watch_clock "$1" >/dev/null 2>&1 4>&- & fi
    # In a session of its own, the job can be stopped whole, and its `kill 0` spares this shell.
    printf '%s\n' "$launch" | $(command -v setsid) env -i PATH="$PATH" \
        sh -c '. ./runner' sh become_program 4>&-
    status=$?
    if [ -L timed-out ]; then
        wait
        status=timeout
    fi
    ln -s "$status" status
}

# The job writes to pipes, since `>/dev/stderr` would empty a file. A full disk must not close them.
keep() {
    tee -a output >>"$1"
    cat >/dev/null
}

# supervise SECONDS. With no time limit, they are empty.
supervise() {
    launch=$(cat)
    sign owner
    # This lets go of the shell that waits for the job to start.
    exec </dev/null >/dev/null 2>&1
    { run "$1" 2>&1 >&4 | keep stderr >/dev/null 4>&-; } 4>&1 | keep stdout
    ln -s yes drained
}

become_program() {
    sign program
    eval "$(cat)"
}

# Fails if another process has signed, so two that race cannot both run the job.
sign() {
    find_birth $$
    # shellcheck disable=SC2154 # Set by find_birth.
    ln -s "$birth" "$1" || exit
}

"$@"
