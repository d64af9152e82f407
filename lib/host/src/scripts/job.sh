# shellcheck shell=sh

is_alive() {
    # shellcheck disable=SC2154 # Set by find_birth.
    find_birth "${1%% *}" && [ "$birth" = "$1" ]
}

# A program whose runner was killed must end before it is started again.
is_running() {
    is_alive "$owner" || { [ -L program ] && is_alive "$(readlink program)"; }
}

# enter_job FOLDER VERSION
enter_job() {
    [ -d "$1" ] || (umask 077 && mkdir -p "$1")
    cd "$1" || exit
    if [ -L version ]; then
        [ "$(readlink version)" -le "$2" ] || fail "a newer caulk made it; use that release"
    else
        chmod 700 .
        ln -s "$2" version
    fi
}

# leave_note TEXT. A job that has begun can be followed on a full disk too.
leave_note() {
    [ -z "$1" ] || printf %s "$1" >note || [ -L owner ] || fail "No space left for the job's note"
}

# start_job RUNNER SCRIPT LAUNCH SECONDS. Prints the state that the job was found in.
start_job() {
    if [ -L owner ]; then
        owner=$(readlink owner)
        # A job may end between two looks, so the status is looked for last.
        if is_running; then state=running; else state=lost; fi
        if [ -L status ]; then state=finished; fi
    else
        state=new
    fi
    echo "$state"
    case $state in running | finished) return ;; esac

    rm -f program timed-out drained stdout stderr owner
    printf '%s\n' "$1" >runner
    printf '%s\n' "$2" >script
    : >>stdout
    : >>stderr
    complaint=$(printf '%s\n' "$3" | detach sh ./runner supervise "$4" 2>&1 3>&-) || :
    owner=$(readlink owner) || fail "${complaint:-the job did not start}"
}

detach() {
    if command -v setsid >/dev/null; then
        # The second one forks. Unlike `&`, that leaves SIGINT and SIGQUIT working in the job.
        setsid setsid "$@"
    else
        trap '' HUP
        { "$@" <&4 4<&- & } 4<&0
    fi
}

# follow_job STDOUT_OFFSET STDERR_OFFSET. Answers with the status, or nothing if the job died.
follow_job() {
    if [ "$state" != finished ]; then
        if [ "$state" != running ]; then set -- 0 0; fi
        exec 5<stdout 6<stderr
        [ "$1" = 0 ] || dd bs=1 skip="$1" count=0 <&5 2>/dev/null
        [ "$2" = 0 ] || dd bs=1 skip="$2" count=0 <&6 2>/dev/null
        copy_output
    fi
    readlink status >&3 || :
}

copy_output() {
    looks=0 lingered=0 over=
    until [ -n "$over" ]; do
        looks=$((looks + 1))
        if [ "$looks" -le 10 ]; then pause=0.01; else pause=0.2; fi
        sleep "$pause" 2>/dev/null || sleep 1
        # What a job leaves running may hold its pipes for ever, so they get only a while to drain.
        if [ -L status ]; then lingered=$((lingered + 1)); fi
        if [ -L drained ] || [ "$lingered" -gt 15 ] || ! is_running; then over=yes; fi
        cat <&5
        cat <&6 >&2
    done
}

# print_output FOLDER
print_output() {
    if [ -L "$1/owner" ]; then
        echo found >&3
        if [ -f "$1/output" ]; then cat "$1/output"; fi
    fi
}

# print_notes JOBS HEADING
print_notes() {
    for note in "$1"/*/note; do
        if read -r first 2>/dev/null <"$note" && [ "$first" = "$2" ]; then
            cat "$note"
            printf '\0'
        fi
    done
}

# await_jobs JOBS
await_jobs() {
    for job in "$1"/*; do
        if [ ! -L "$job/owner" ] || [ -L "$job/status" ]; then continue; fi
        cd "$job" || exit
        owner=$(readlink owner)
        while [ ! -L status ] && is_running; do
            echo waiting
            sleep 0.2 2>/dev/null || sleep 1
        done
    done
}

# run_attached LAUNCH
run_attached() {
    status=0
    # shellcheck disable=SC2016 # The inner shell expands it.
    printf '%s\n' "$1" | env -i PATH="$PATH" sh -c 'eval "$(cat)"' sh 3>&- || status=$?
    echo "$status" >&3
}
