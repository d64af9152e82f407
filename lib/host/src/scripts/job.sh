# shellcheck shell=sh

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

# start_job RUNNER LINE LAUNCH SECONDS. Prints the state that the job was found in.
start_job() {
    if [ -L owner ]; then
        owner=$(readlink owner)
        # A job may end between two checks, so its status is checked last.
        if is_running; then state=running; else state=lost; fi
        if [ -L status ]; then state=finished; fi
    else
        state=new
    fi
    echo "$state"
    case $state in running | finished) return ;; esac

    rm -f program timed-out stopped drained stdout* stderr* owner
    for call in call.*; do [ ! -d "$call" ] || discard "$call"; done
    printf '%s\n' "$1" >runner
    printf '%s\n' "$2" >line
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

# follow_job STDOUT_OFFSET STDERR_OFFSET. Answers with the status, with `unwritten` if the job holds
# one that it cannot write, with the folder of a call that waits, or with nothing if it died.
follow_job() {
    status=
    if [ "$state" != finished ]; then
        if [ "$state" != running ]; then set -- 0 0; fi
        seek stdout 5 "$1"
        stdout_piece=$piece
        seek stderr 6 "$2"
        stderr_piece=$piece
        copy_output
    fi
    readlink status >&3 || echo "$status" >&3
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
        if [ $((looks % 40)) = 0 ] && [ -L program ] && ! is_alive "$(readlink program)"; then
            if [ -n "$status" ]; then over=yes; else status=unwritten; fi
        fi
        for request in call.*/request; do
            if [ -z "$over" ] && [ ! -L status ] && [ -f "$request" ]; then over=yes status=${request%/*}; fi
        done
        piece=$stdout_piece
        copy_pieces stdout 5
        stdout_piece=$piece piece=$stderr_piece
        copy_pieces stderr 6 >&2
        stderr_piece=$piece
    done
}

# seek STREAM DESCRIPTOR OFFSET. Opens the piece that holds the offset, and sets $piece to where that
# one starts. runner.sh describes the pieces.
seek() {
    piece=0 file=$1
    while find_next_piece "$1" && [ "$next" -le "$3" ]; do piece=$next file=$1.$next; done
    if ! open_piece "$2" "$file"; then
        piece=-1
        open_piece "$2" /dev/null
    elif [ "$3" != "$piece" ]; then
        dd bs=1 skip=$(($3 - piece)) count=0 <&"$2" 2>/dev/null || :
    fi
}

# copy_pieces STREAM DESCRIPTOR. A piece is complete once the next exists, so that is checked first.
copy_pieces() {
    while find_next_piece "$1"; do
        cat <&"$2"
        if [ -L "$1-dropped" ] && [ "$(readlink "$1-dropped")" -gt "$piece" ]; then
            printf '\n%s\n' "(some output came faster than it could be sent, and is left out)"
        fi
        if open_piece "$2" "$1.$next"; then piece=$next; fi
    done
    cat <&"$2"
}

find_next_piece() {
    next=
    for later in "$1".[0-9]*; do
        if [ -r "$later" ] && [ "${later#*.}" -gt "$piece" ]; then
            if [ -z "$next" ] || [ "${later#*.}" -lt "$next" ]; then next=${later#*.}; fi
        fi
    done
    [ -n "$next" ]
}

# open_piece DESCRIPTOR FILE. With `command`, a piece that has just been dropped ends no shell.
open_piece() {
    { eval "command exec $1<\"\$2\""; } 2>/dev/null
}

# run_attached LAUNCH
run_attached() {
    status=0
    # shellcheck disable=SC2016 # The inner shell expands it.
    printf '%s\n' "$1" | env -i PATH="$PATH" sh -c 'eval "$(cat)"' sh 3>&- || status=$?
    echo "$status" >&3
}
