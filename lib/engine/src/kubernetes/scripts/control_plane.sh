# shellcheck shell=sh
# Reaches a master's static Pods without the API, which may be what is broken.

manifests=/etc/kubernetes/manifests
# Where a restore keeps the manifests while their Pods must not run.
parked=/etc/kubernetes/manifests-stopped-for-restore

# static_pids NAME. An application's program of the same name has no such argument.
static_pids() {
    for candidate in $(pids_of "$1"); do
        if grep -q /etc/kubernetes/ "/proc/$candidate/cmdline" 2>/dev/null; then echo "$candidate"; fi
    done
}

etcd_manifest() {
    for folder in $manifests $parked; do
        if [ -f "$folder/etcd.yaml" ]; then echo "$folder/etcd.yaml" && return; fi
    done
    fail "there is no $manifests/etcd.yaml; an external etcd is not supported, so use its own tools"
}

# etcd_flag NAME
etcd_flag() {
    etcd_file=$(etcd_manifest) || exit
    sed -n "s/^ *- [\"']\{0,1\}--$1=//p" "$etcd_file" | tr -d "\"'"
}

# own_etcdctl ARGUMENT... Runs the etcdctl of this master's member, among that Pod's files.
own_etcdctl() {
    etcd_pid=$(static_pids etcd | sed -n 1p)
    [ -n "$etcd_pid" ] || fail "etcd is not running"
    etcd_urls=$(etcd_flag listen-client-urls)
    chroot "/proc/$etcd_pid/root" etcdctl --endpoints "${etcd_urls%%,*}" \
        --cacert /etc/kubernetes/pki/etcd/ca.crt \
        --cert /etc/kubernetes/pki/etcd/healthcheck-client.crt \
        --key /etc/kubernetes/pki/etcd/healthcheck-client.key "$@"
}

own_etcd_is_healthy() {
    etcd_manifest >/dev/null
    health=$(own_etcdctl endpoint health 2>&1) || fail "$(echo "$health" | grep -v '^{')"
}

wait_for_api() {
    # The kubelet waits up to five minutes before it starts a Pod that has often failed.
    wait_for 420 "the API server to be ready" own_api_is_ready
}
