# shellcheck shell=sh
# Reaches a master's static Pods without the API, which may be what is broken.

MANIFESTS=/etc/kubernetes/manifests
# A restore keeps the manifests here while their Pods must not run.
STOPPED_MANIFESTS=/etc/kubernetes/manifests-stopped-for-restore

# static_pids NAME. An application's program of the same name has none of Kubernetes' files among
# its arguments.
static_pids() {
    # The kernel keeps fifteen characters of a name.
    grep -lx "$(printf %.15s "$1")" /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3 | while read -r pid; do
        if grep -qF -e /etc/kubernetes/ -e "$CAULK_PKI/" "/proc/$pid/cmdline" 2>/dev/null; then
            echo "$pid"
        fi
    done
}

is_running() {
    [ -n "$(static_pids "$1")" ]
}

# restart_static_pod NAME. The kubelet starts it again, so no interruption can leave it stopped.
restart_static_pod() {
    for static_pid in $(static_pids "$1"); do
        kill "$static_pid" 2>/dev/null || continue
        # An API server would wait a minute for its watches to end.
        (wait_for 10 "$1 to stop" test ! -d "/proc/$static_pid") 2>/dev/null ||
            kill -KILL "$static_pid" 2>/dev/null || :
    done
}

# Prints the URL of this master's own API server.
own_api() {
    printf 'https://%s\n' "$(sed -n 's/.*advertise-address\.endpoint: *//p' \
        "$MANIFESTS/kube-apiserver.yaml" | tr -d "\"'")"
}

own_api_is_ready() {
    kube --server "$(own_api)" --request-timeout 5s get --raw /readyz
}

# The kubelet waits up to five minutes before it starts a Pod that has often failed.
await_own_api() {
    wait_for 600 "this master's API server" own_api_is_ready
}

etcd_manifest() {
    for folder in "$MANIFESTS" "$STOPPED_MANIFESTS"; do
        if [ -f "$folder/etcd.yaml" ]; then echo "$folder/etcd.yaml" && return; fi
    done
    fail "there is no $MANIFESTS/etcd.yaml; an external etcd is not supported, so use its own tools"
}

# etcd_flag NAME. Where a flag is repeated, etcd takes the last.
etcd_flag() {
    etcd_file=$(etcd_manifest) || exit
    sed -n "s/^ *- [\"']\{0,1\}--$1=//p" "$etcd_file" | tr -d "\"'" | tail -n 1
}

# etcdctl ARGUMENT... Runs the etcdctl of this master's member, among the files of its Pod.
etcdctl() {
    etcd_urls=$(etcd_flag listen-client-urls) || exit
    etcdctl_at "${etcd_urls%%,*}" "$@"
}

await_own_etcd() {
    wait_for 600 "this master's etcd" etcdctl endpoint health
}

# etcdctl_at URL ARGUMENT...
etcdctl_at() {
    etcd_pid=$(static_pids etcd | sed -n 1p) etcd_url=$1
    shift
    [ -n "$etcd_pid" ] || fail "etcd is not running"
    # The image keeps the program in a directory that sudo may have left out of PATH.
    PATH=$PATH:/usr/local/bin chroot "/proc/$etcd_pid/root" etcdctl --endpoints "$etcd_url" \
        --cacert "$CAULK_PKI/etcd/ca.crt" --cert "$CAULK_PKI/etcd/healthcheck-client.crt" \
        --key "$CAULK_PKI/etcd/healthcheck-client.key" "$@"
}

