# shellcheck shell=sh

# find_unpacker PROGRAM... Prints the first of them that is installed.
find_unpacker() {
    for program; do
        if command -v "$program" >/dev/null; then
            echo "unpacker=$program"
            return
        fi
    done
}

# observe DATA_ROOT TOOL...
observe() {
    root=$1 missing=
    shift
    for tool; do
        command -v "$tool" >/dev/null || missing="$missing $tool"
    done
    [ -z "$missing" ] || fail "it lacks:$missing; install tar and sed, and coreutils or busybox"
    printf uname=
    uname -nm
    exists "$root/identity" || describe_instance
    if cd "$root/lease" 2>/dev/null; then describe_lease; fi
    if read -r kept 2>/dev/null <"$root/kept/stamp"; then printf 'kept=%s\n' "$kept"; fi
    printf '\0'
    if exists "$root/identity"; then cat "$root/identity"; fi
}

# The boot ID alone identifies no host: containers share their kernel's, and clones of a running
# machine differ only in their network cards.
describe_instance() {
    read -r instance 2>/dev/null </proc/sys/kernel/random/boot_id || return 0
    for space in mnt net; do
        instance="$instance $(readlink "/proc/self/ns/$space")" || return 0
    done
    for card in /sys/class/net/*/address; do
        if read -r address 2>/dev/null <"$card"; then instance="$instance $address"; fi
    done
    echo "instance=$instance"
}

describe_lease() {
    latest=0
    for link in [0-9]*; do
        if [ -L "$link" ] && [ "$link" -gt "$latest" ]; then latest=$link; fi
    done
    echo "generation=$latest"
    for link in run.*; do
        if [ -L "$link" ]; then echo "run=${link#run.}"; fi
    done
    for link in revision.*; do
        if [ -L "$link" ]; then echo "revision=${link#revision.}"; fi
    done
    [ ! -L "free.$latest" ] && holder=$(readlink "$latest") || return 0
    printf '%s\n' "holder=$holder" "now=$(date +%s)" "renewed=$(date -r renewed +%s 2>/dev/null)"
    if read -r name 2>/dev/null <holder; then printf 'name=%s\n' "$name"; fi
}

# claim DATA_ROOT IDENTITY
claim() {
    if [ ! -d "$1" ]; then
        mkdir -p "$1"
        chmod 700 "$1"
    fi
    # dd is the one way to flush a single file that old coreutils and busybox share.
    complaint=$(umask 077 && printf '%s\n' "$2" | dd of="$1/identity.new" conv=fsync 2>&1) || fail "$complaint"
    mv -f "$1/identity.new" "$1/identity"
}
