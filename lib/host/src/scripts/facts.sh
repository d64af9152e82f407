# shellcheck shell=sh

# observe DATA_ROOT TOOL...
observe() {
    root=$1 missing=
    shift
    for tool; do
        command -v "$tool" >/dev/null || missing="$missing $tool"
    done
    [ -z "$missing" ] || fail "it lacks:$missing; install tar, and coreutils or busybox"
    uname -nm
    if exists "$root/identity"; then cat "$root/identity"; fi
}

# claim DATA_ROOT IDENTITY
claim() {
    if [ ! -d "$1" ]; then
        mkdir -p "$1"
        chmod 700 "$1"
    fi
    # dd is the one way to flush a single file that old coreutils and busybox share.
    complaint=$(printf '%s\n' "$2" | dd of="$1/identity.new" conv=fsync 2>&1) || fail "$complaint"
    mv -f "$1/identity.new" "$1/identity"
}
