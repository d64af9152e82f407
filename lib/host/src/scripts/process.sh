# shellcheck shell=sh

# Sets $birth to what tells a live process from a later one with its number, and $group to its
# process group, or fails.
find_birth() {
    birth=$1 group=
    if [ ! -d /proc/self ]; then
        kill -0 "$1" 2>/dev/null
        return
    fi
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id || boot=
    # shellcheck disable=SC2086 # The fields after the program's name: its state is 1, its start 20.
    set -- ${stat##*) }
    # shellcheck disable=SC2034 # For the caller.
    birth="$birth ${20} $boot" group=$3
    [ "$1" != Z ]
}

# end_group PID. Asks the process and its group to end, and kills them after five seconds.
end_group() {
    signal_group TERM "$1" || return 0
    for _ in 1 2 3 4 5; do
        signal_group 0 "$1" || return 0
        sleep 1
    done
    signal_group KILL "$1" || :
}

signal_group() {
    kill "-$1" "-$2" 2>/dev/null || kill "-$1" "$2" 2>/dev/null
}

is_alive() {
    find_birth "${1%% *}" && [ "$birth" = "$1" ]
}
