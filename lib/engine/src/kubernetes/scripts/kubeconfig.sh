# shellcheck shell=sh

# A server that is not ready lists every one of its checks.
probe_api() {
    own_api_is_ready 2>/dev/null || fail "it is down, or not ready"
}

show_kubeconfig() {
    section api
    own_api
    section certificate
    cat /etc/kubernetes/pki/apiserver.crt
    section kubeconfig
    cat /etc/kubernetes/admin.conf
}
