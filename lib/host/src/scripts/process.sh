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

