# shellcheck shell=sh

# offline_kubeadm SETTINGS ARGUMENT... Keeps kubeadm from asking the API, or the internet.
offline_kubeadm() {
    settings=$(mktemp)
    trap 'rm -f "$settings"' EXIT
    printf '%s\n' "$1" >"$settings"
    shift
    kubeadm "$@" --config "$settings"
}

# renew_certificates SETTINGS. The cluster's own settings are better, if its API answers, since
# they may say how long a certificate lasts.
renew_certificates() {
    before=$(cat /etc/kubernetes/admin.conf)
    if kube --request-timeout 5s get --raw /readyz >/dev/null 2>&1; then
        quietly kubeadm certs renew all
    else
        quietly offline_kubeadm "$1" certs renew all
    fi
    # sealos and sealer give root a copy of admin.conf, and not a link.
    if [ "$(cat "$HOME/.kube/config" 2>/dev/null)" = "$before" ]; then
        put 600 "$HOME/.kube/config" </etc/kubernetes/admin.conf
    fi
    sync
}

# print_kubelet_certificate SETTINGS NODE. The key and the certificate are a line of base64 each.
print_kubelet_certificate() {
    issued=$(offline_kubeadm "$1" kubeconfig user --org system:nodes --client-name "system:node:$2")
    for part in key certificate; do
        printf '%s\n' "$issued" | sed -n "s/^ *client-$part-data: *//p"
    done
}

# print_kubeconfig SETTINGS VALIDITY. It names the API as admin.conf does, which holds on every node.
print_kubeconfig() {
    issued=$(offline_kubeadm "$1" kubeconfig user --org system:masters --client-name caulk-patch --validity-period "$2")
    server=$(sed -n 's/^ *server: *//p' /etc/kubernetes/admin.conf)
    field() { printf '%s\n' "$issued" | sed -n "s/^ *$1-data: *\(.*\)/\"$1-data\": \"\1\"/p"; }
    printf '{"apiVersion": "v1", "kind": "Config", "current-context": "c", '
    printf '"contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}], '
    printf '"clusters": [{"name": "c", "cluster": {"server": "%s", %s}}], ' "$server" "$(field certificate-authority)"
    printf '"users": [{"name": "c", "user": {%s, %s}}]}\n' "$(field client-certificate)" "$(field client-key)"
}

install_kubelet_certificate() {
    { read -r key && read -r certificate; } <<END
$CAULK_GRANT
END
    unset CAULK_GRANT
    file=/var/lib/kubelet/pki/kubelet-client-$(date +%Y-%m-%d-%H-%M-%S).pem
    for part in "$certificate" "$key"; do printf %s "$part" | base64 -d; done | put 600 "$file"
    ln -sf "$file" /var/lib/kubelet/pki/kubelet-client-current.pem
    systemctl restart kubelet
}

restart_control_plane() {
    for pod in kube-apiserver kube-controller-manager kube-scheduler; do
        restart_static_pod $pod
    done
    await_own_api
    for pod in kube-controller-manager kube-scheduler; do
        wait_for 420 "$pod to start" is_running $pod
    done
}

# issue_certificate STAGING AUTHORITY NAME. kubeadm.yaml names STAGING as the certificatesDir.
# AUTHORITY and NAME are paths in that directory, such as etcd/ca and etcd/peer.
issue_certificate() {
    discard "$1"
    (umask 077 && mkdir -p "$1/etcd")
    for part in crt key; do cp -p "$CAULK_PKI/$2.$part" "$1/$2.$part"; done
    quietly kubeadm init phase certs "$(echo "$3" | tr / -)" --config "$CAULK_STATE/kubeadm.yaml"
    put 600 "$CAULK_PKI/$3.key" <"$1/$3.key"
    put 644 "$CAULK_PKI/$3.crt" <"$1/$3.crt"
    discard "$1"
}
