# shellcheck shell=sh
# Starts every Kubernetes script.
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

kube() {
    kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"
}

# Prints the URL of this master's own API server.
own_api() {
    printf 'https://%s\n' "$(sed -n 's/.*advertise-address\.endpoint: *//p' \
        /etc/kubernetes/manifests/kube-apiserver.yaml | tr -d "\"'")"
}

own_api_is_ready() {
    kube --server "$(own_api)" --request-timeout 5s get --raw /readyz
}

# etcdctl NODE ARGUMENT... Talks to the member on NODE, from inside its Pod.
etcdctl() {
    etcd_pod=etcd-$1
    shift
    kube exec --namespace kube-system "$etcd_pod" -- etcdctl --command-timeout 120s \
        --endpoints https://127.0.0.1:2379 --cacert /etc/kubernetes/pki/etcd/ca.crt \
        --cert /etc/kubernetes/pki/etcd/healthcheck-client.crt \
        --key /etc/kubernetes/pki/etcd/healthcheck-client.key "$@"
}

# Prints the folder of this master's etcd, which has the same path in its Pod.
etcd_data() {
    sed -n 's/.*- --data-dir=//p' /etc/kubernetes/manifests/etcd.yaml
}

# pids_of PROGRAM. Prints the processes of that name.
pids_of() {
    # The kernel keeps fifteen characters of a name.
    grep -lx "$(printf %.15s "$1")" /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3
}

is_stopped() {
    [ -z "$(pids_of "$1")" ]
}

# restart_static_pod NAME. The kubelet starts it again, so no interruption can leave it stopped.
restart_static_pod() {
    for static_pid in $(pids_of "$1"); do
        # A Pod of the same name that is not Kubernetes' own has no such argument.
        grep -q /etc/kubernetes/ "/proc/$static_pid/cmdline" 2>/dev/null || continue
        kill "$static_pid" 2>/dev/null || continue
        # An API server would wait a minute for its watches to end.
        (wait_for 10 "$1 to stop" test ! -d "/proc/$static_pid") 2>/dev/null ||
            kill -KILL "$static_pid" 2>/dev/null || :
    done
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

