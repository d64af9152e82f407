# shellcheck shell=sh
# Starts every script. Each is also given CAULK_STATE, the directory of caulk's own files for
# Kubernetes, and CAULK_PKI, which is kubeadm's certificatesDir.
set -eu
umask 022

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# quietly COMMAND... Shows what it said only if it fails.
quietly() {
    quiet_said=$("$@" 2>&1) || fail "$quiet_said"
}

# wait_for SECONDS WHAT COMMAND... Shows what the command said only if it never succeeds.
wait_for() {
    wait_seconds=$1 wait_what=$2 wait_end=$(($(date +%s) + $1)) wait_tries=0
    shift 2
    until wait_said=$("$@" 2>&1); do
        [ "$(date +%s)" -lt "$wait_end" ] ||
            fail "waited $wait_seconds s for $wait_what${wait_said:+: $wait_said}"
        # Most waits are short. Not every `sleep` knows fractions.
        wait_tries=$((wait_tries + 1))
        { [ "$wait_tries" -le 10 ] && sleep 0.1 2>/dev/null; } || sleep 1
    done
}

is_listening() {
    grep -qs ":$(printf %04X "$1") [0:]* 0A" /proc/net/tcp /proc/net/tcp6
}

kube() {
    kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"
}

# section NAME. Starts a part of the output, which the parser finds by that name.
section() {
    printf '\n#%s\n' "$1"
}

# put MODE FILE. Writes stdin to the file, whole or not at all. MODE is for a file that is new.
put() {
    mkdir -p "${2%/*}"
    if ! { (umask 077 && cat >"$2.caulk-new") && chmod "$1" "$2.caulk-new"; }; then
        rm -f "$2.caulk-new"
        fail "$2 could not be written; see whether its disk is full"
    fi
    replace_file "$2.caulk-new" "$2"
}

