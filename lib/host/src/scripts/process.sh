# shellcheck shell=sh

# Sets $birth to what tells a live process from a later one with its number, or fails.
find_birth() {
    birth=$1
    if [ ! -d /proc/self ]; then
        kill -0 "$1" 2>/dev/null
        return
    fi
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id || boot=
    # shellcheck disable=SC2086 # The fields after the program's name: its state is 1, its start 20.
    set -- ${stat##*) }
    birth="$birth ${20} $boot"
    [ "$1" != Z ]
}

