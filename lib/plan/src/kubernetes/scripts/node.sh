# shellcheck shell=sh
# FOLDER holds kubeadm.yaml. The functions run in the rootfs' folder.

# cri_socket FOLDER. An adopted host has no such file, and leaves kubeadm to find the socket.
cri_socket() {
    sed -n 's/^ *criSocket: *//p' "$1/kubeadm.yaml" 2>/dev/null | tr -d "\"'"
}

# forget_kubernetes FOLDER. Undoes kubeadm's work on this host, and asks no API server.
forget_kubernetes() {
    socket=$(cri_socket "$1")
    # kubeadm would empty /var/lib/etcd on any host, even where that is an external etcd's.
    if data=$(etcd_data 2>/dev/null) && [ -n "$data" ]; then printf '%s\n' "$data" | put 600 "$1/etcd-data"; fi
    rm -f /etc/kubernetes/admin.conf
    if command -v kubeadm >/dev/null; then
        quietly kubeadm reset --force --skip-phases remove-etcd-member ${socket:+--cri-socket "$socket"}
    fi
    if [ -f "$1/etcd-data" ]; then
        data=$(cat "$1/etcd-data")
        rm -rf "$data/member" "$data"/member-before-*
    fi
}

# begin FOLDER. Only what an earlier attempt of caulk's left is cleared away.
begin() {
    if [ -d "$1/first-pki" ]; then
        echo "clearing away an earlier attempt"
        forget_kubernetes "$1"
        mkdir -p /etc/kubernetes/pki
        cp -a "$1/first-pki/." /etc/kubernetes/pki
        return
    fi
    # The site may have put its own authority there, or the keys to its etcd.
    mkdir -p "$1/first-pki.new"
    [ ! -d /etc/kubernetes/pki ] || cp -a /etc/kubernetes/pki/. "$1/first-pki.new"
    mv "$1/first-pki.new" "$1/first-pki"
}

# The kubelet does not start unless it has the runtime's cgroup driver.
match_cgroup_driver() {
    driver=$(docker info --format '{{.CgroupDriver}}' 2>/dev/null) || driver=
    case $(cri_socket "$1") in
        *containerd*)
            [ -f /etc/containerd/config.toml ] || return 0
            driver=cgroupfs
            if containerd config dump 2>/dev/null | grep -q 'SystemdCgroup *= *true'; then driver=systemd; fi
            ;;
        *docker*) ;;
        *) return 0 ;;
    esac
    [ -z "$driver" ] || sed -i "s/^cgroupDriver: .*/cgroupDriver: $driver/" "$1/kubeadm.yaml"
}

# sealos' and sealer's settings name this file, which their images bring.
place_audit_policy() {
    [ ! -f statics/audit-policy.yml ] || put 644 /etc/kubernetes/audit-policy.yml <statics/audit-policy.yml
}

# A link, so that it is renewed with the original.
share_kubeconfig() {
    mkdir -p "$HOME/.kube"
    [ -e "$HOME/.kube/config" ] || ln -sf /etc/kubernetes/admin.conf "$HOME/.kube/config"
}

# found FOLDER SKIPPED_PHASES
found() {
    begin "$1"
    place_audit_policy
    match_cgroup_driver "$1"
    kubeadm init --config "$1/kubeadm.yaml" --skip-token-print ${2:+--skip-phases "$2"}
    share_kubeconfig
}

# CAULK_GRANT has the token, the server and its authority, and for a master the keys, a line each.
use_grant() {
    { read -r token && read -r server && read -r authority && read -r keys; } <<END
$CAULK_GRANT

END
    unset CAULK_GRANT
    put 600 "$1" <<END
apiVersion: v1
kind: Config
clusters: [{name: cluster, cluster: {server: "$server", certificate-authority-data: "$authority"}}]
users: [{name: joiner, user: {token: "$token"}}]
contexts: [{name: join, context: {cluster: cluster, user: joiner}}]
current-context: join
END
}

end_detour() {
    others=$(sed '/ # caulk joining$/d' /etc/hosts) && printf '%s\n' "$others" >/etc/hosts
}

# own_node NODE FLAG... Reads this host's Node with the kubelet's rights, which a worker has too.
own_node() {
    kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s get node "$@"
}

# join_node FOLDER SKIPPED_PHASES KUBECONFIG DETOUR NODE
# DETOUR is a line for /etc/hosts, for a master that reaches the API on its own port once it has joined.
join_node() {
    begin "$1"
    kubeconfig=$3 detour=$4
    trap 'rm -f "$kubeconfig"; [ -z "$detour" ] || end_detour' EXIT
    use_grant "$kubeconfig"
    if [ -n "$keys" ]; then
        mkdir -p /etc/kubernetes/pki
        printf %s "$keys" | base64 -d | tar -xpf - -C /etc/kubernetes/pki
        place_audit_policy
    fi
    if [ -n "$detour" ]; then
        others=$(cat /etc/hosts)
        printf '%s # caulk joining\n%s\n' "$detour" "$others" >/etc/hosts
    fi
    kubeadm join --config "$1/kubeadm.yaml" ${2:+--skip-phases "$2"}
    # From 1.34 on, kubeadm ends once the kubelet has a certificate, which is before it has a Node.
    wait_for 300 "the kubelet to register the node $5" own_node "$5"
    [ -n "$keys" ] || return 0
    share_kubeconfig
    wait_for 600 "this master's API server" own_api_is_ready
}

# upload_settings FOLDER KUBEADM
upload_settings() {
    match_cgroup_driver "$1"
    "$2" init phase upload-config all --config "$1/kubeadm.yaml"
    before=$(proxy_settings)
    [ -n "$before" ] || return 0
    "$2" init phase addon kube-proxy --config "$1/kubeadm.yaml"
    [ "$before" = "$(proxy_settings)" ] || kube rollout restart --namespace kube-system daemonset/kube-proxy
}

proxy_settings() {
    kube get --namespace kube-system configmap/kube-proxy --ignore-not-found --output 'jsonpath={.data}'
}

# upgrade_with ARGUMENT... Runs the rootfs' kubeadm, which is newer than the host's.
upgrade_with() {
    [ ! -f /etc/kubernetes/admin.conf ] || place_audit_policy
    bin/kubeadm upgrade "$@"
}

# What it prints when all is well tells people to upgrade by hand.
check_upgrade() {
    quietly bin/kubeadm upgrade plan "$@"
}

replace_programs() {
    for name in kubeadm kubelet kubectl; do
        [ ! -f "bin/$name" ] || put 755 "$(command -v "$name" || echo "/usr/bin/$name")" <"bin/$name"
    done
}

reports_version() {
    reported=$(own_node "$1" --output 'jsonpath=Kubernetes {.status.nodeInfo.kubeletVersion}')
    [ "$reported" = "$(kubelet --version)" ]
}

# stays_ready SECONDS
stays_ready() {
    steady_until=$(($(date +%s) + $1))
    while own_api_is_ready; do
        [ "$(date +%s)" -lt "$steady_until" ] || return 0
        sleep 2
    done
    return 1
}

# restart_kubelet NODE STEADY_SECONDS
restart_kubelet() {
    systemctl daemon-reload
    systemctl restart kubelet
    wait_for 600 "the kubelet to report its version" reports_version "$1"
    [ ! -f /etc/kubernetes/manifests/kube-apiserver.yaml ] ||
        wait_for 600 "this master's API server" stays_ready "$2"
}

# certify FOLDER PKI. kubeadm.yaml names FOLDER/pki, so the old pair serves until the new one is whole.
certify() {
    rm -rf "$1/pki"
    mkdir -m 700 "$1/pki"
    cp -p "$2/ca.crt" "$2/ca.key" "$1/pki"
    kubeadm init phase certs apiserver --config "$1/kubeadm.yaml"
    put 600 "$2/apiserver.key" <"$1/pki/apiserver.key"
    put 644 "$2/apiserver.crt" <"$1/pki/apiserver.crt"
    rm -rf "$1/pki"
    # A newer API server would notice by itself, but not at a moment that can be waited for.
    restart_static_pod kube-apiserver
    wait_for 600 "this master's API server" own_api_is_ready
}
