# shellcheck shell=sh

kubelet_pem=/var/lib/kubelet/pki/kubelet-client-current.pem

# show_pem NAME FILE. Only its first certificate leaves the host, and no key.
show_pem() {
    [ -f "$2" ] || return 0
    echo "$1 der $(sed -n '/END CERTIFICATE/q; /BEGIN CERTIFICATE/,$p' "$2" | sed 1d | tr -d '\r\n')"
}

# Prints a line for each, under the name that kubeadm knows it by.
show_certificates() {
    section time
    date +%s
    section certificates
    for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt; do
        name=${file#/etc/kubernetes/pki/}
        show_pem "$(echo "${name%.crt}" | tr '/ ' --)" "$file"
    done
    for name in admin super-admin controller-manager scheduler; do
        file=/etc/kubernetes/$name.conf
        if [ -f "$file" ]; then sed -n "s/^ *client-certificate-data: */$name.conf pem /p" "$file"; fi
    done
    show_pem kubelet-client $kubelet_pem
}

# offline_kubeadm SETTINGS ARGUMENT... Keeps kubeadm from asking the API, or the internet.
offline_kubeadm() {
    settings=$(mktemp)
    trap 'rm -f "$settings"' EXIT
    printf '%s\n' "$1" >"$settings"
    shift
    kubeadm "$@" --config "$settings"
}

# renew SETTINGS. The cluster's own are better, since they may say how long a certificate lasts.
renew() {
    was=$(cat /etc/kubernetes/admin.conf)
    if kube --request-timeout 5s get --raw /readyz >/dev/null 2>&1; then
        kubeadm certs renew all >&2
    else
        offline_kubeadm "$1" certs renew all >&2
    fi
    if [ "$(cat "$HOME/.kube/config" 2>/dev/null)" = "$was" ]; then
        put 600 "$HOME/.kube/config" </etc/kubernetes/admin.conf
    fi
}

# issue_for_kubelet SETTINGS NODE
issue_for_kubelet() {
    issued=$(offline_kubeadm "$1" kubeconfig user --org system:nodes --client-name "system:node:$2")
    for part in certificate key; do
        printf '%s\n' "$issued" | sed -n "s/^ *client-$part-data: *//p" | base64 -d
    done
}

# give_to_kubelet PEM
give_to_kubelet() {
    file=${kubelet_pem%current.pem}$(date +%Y-%m-%d-%H-%M-%S).pem
    printf '%s\n' "$1" | put 600 "$file"
    ln -sf "$file" $kubelet_pem
    systemctl restart kubelet
}

is_running() {
    [ -n "$(static_pids "$1")" ]
}

# etcd reads its certificates for each connection, so it goes on running and keeps its quorum.
restart_users() {
    for pod in kube-apiserver kube-controller-manager kube-scheduler; do
        restart_static_pod $pod
    done
    wait_for_api
    for pod in kube-controller-manager kube-scheduler; do
        wait_for 420 "$pod to start" is_running $pod
    done
}
