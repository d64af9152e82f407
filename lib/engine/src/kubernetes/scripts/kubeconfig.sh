# shellcheck shell=sh

show_kubeconfig() {
    section api
    own_api
    section certificate
    cat /etc/kubernetes/pki/apiserver.crt
    section kubeconfig
    cat /etc/kubernetes/admin.conf
}
