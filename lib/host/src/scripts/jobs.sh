# shellcheck shell=sh
# The folder that holds a cluster's jobs. Lists of names have a space on each side of every name.

# is_at_work JOB. Its runner alone does not count once the program has ended.
is_at_work() {
    [ -L "$1/owner" ] && [ ! -L "$1/status" ] || return
    process=$(readlink "$1/program" || readlink "$1/owner") && is_alive "$process"
}

# print_output JOB
print_output() {
    [ -L "$1/owner" ] || return 0
    cd "$1" || exit
    set --
    for file in output.old output; do
        if [ -f "$file" ]; then set -- "$@" "$file"; fi
    done
    if [ -L cut ]; then
        # The first line was cut, so it is left out.
        cat "$@" /dev/null | tail -n +2
        echo end >&3
    else
        cat "$@" /dev/null
        echo whole >&3
    fi
}

# replace_output JOB LENGTH. Stdin has the new output.
replace_output() {
    cd "$1" || exit
    rm -f stdout* stderr*
    length=$2
    if [ -L cut ]; then length=$((length + 1)); fi
    # print_output leaves out the first line of output that was cut.
    if ! { [ ! -L cut ] || echo && cat; } >output.new || [ "$(wc -c <output.new)" -ne "$length" ]; then
        rm -f output.new
        fail "it could not be written whole; see whether the disk is full"
    fi
    rm -f output.old
    mv -f output.new output
}

# print_notes JOBS HEADING
print_notes() {
    for note in "$1"/*/note; do
        if read -r first 2>/dev/null <"$note" && [ "$first" = "$2" ]; then
            job=${note%/note}
            printf '%s\n' "${job##*/}"
            cat "$note"
            printf '\0'
        fi
    done
}

# refuse_calls JOB. No run follows this job any more, so its calls would wait for ever.
refuse_calls() {
    for request in "$1"/call.*/request; do
        mv "$request" "${request%/*}/answered" 2>/dev/null || continue
        echo "the run that started this line has been given up" >"${request%/*}/stderr" || :
        ln -s 1 "${request%/*}/status" || :
    done
}

# await_jobs JOBS SPARED wait|stop. Prints the line of each job that runs. The empty lines that follow
# end this shell if its link has gone.
await_jobs() {
    for job in "$1"/*; do
        case $2 in *" ${job##*/} "*) continue ;; esac
        is_at_work "$job" || continue
        read -r line 2>/dev/null <"$job/line" || line=
        printf '=%s\n' "$line"
        while is_at_work "$job"; do
            if [ "$3" = stop ] && [ -L "$job/program" ]; then
                ln -sfn yes "$job/stopped" 2>/dev/null || :
                process=$(readlink "$job/program")
                end_group "${process%% *}"
            fi
            refuse_calls "$job"
            echo
            sleep 0.2 2>/dev/null || sleep 1
        done
    done
}

# tidy_jobs JOBS SPARED MOST_JOBS MOST_KIB
tidy_jobs() {
    cd "$1" 2>/dev/null || return 0
    for job in [0-9]*; do
        if [ -L "$job/version" ] && [ -e "$job/runner" ] && ! is_at_work "$job"; then
            # The first release kept the line in `script`, with its values.
            rm -f "$job"/stdout* "$job"/stderr* "$job/script" "$job/runner"
        fi
    done
    count=0 total=0
    list_latest_first | while read -r job size; do
        count=$((count + 1)) total=$((total + size))
        case $2 in *" $job "*) continue ;; esac
        if is_at_work "$job"; then
            continue
        elif [ "$count" -gt "$3" ]; then
            discard "$job"
        elif [ "$total" -gt "$4" ] && { [ -s "$job/output" ] || [ -s "$job/output.old" ]; }; then
            rm -f "$job/output" "$job/output.old"
            ln -sfn yes "$job/cut"
        fi
    done
}

# A job's name starts with the numbers of its run, its step and its line.
list_latest_first() {
    du -kx . | while read -r size job; do
        case $job in ./*/* | ./[!0-9]*) continue ;; esac
        if [ -L "$job/version" ]; then echo "${job#./} $size"; fi
    done | sort -t - -k 1,1nr -k 2,2nr -k 3,3nr
}
