# shellcheck shell=sh
# FOLDER holds kubeadm.yaml. The functions run in the rootfs' folder.

# cri_socket FOLDER. An adopted host has no such file, and leaves kubeadm to find the socket.
cri_socket() {
    sed -n 's/^ *criSocket: *//p' "$1/kubeadm.yaml" 2>/dev/null | tr -d "\"'"
}

# kubeadm empties these folders, through any mount that it has not undone.
detach_volumes() {
    # The kubelet would mount the volumes again.
    systemctl stop kubelet 2>/dev/null || :
    each_mount /var/lib/kubelet detach
    for emptied in /var/lib/kubelet /etc/kubernetes/pki /etc/kubernetes/manifests /etc/kubernetes/tmp; do
        left=$(each_mount "$emptied" echo)
        [ -z "$left" ] || fail "kubeadm would empty what is mounted in $emptied; unmount it: $left"
    done
}

# A mount that is busy is detached all the same. One that lay in another has gone with that one.
detach() {
    umount "$1" 2>/dev/null || umount -l "$1" 2>/dev/null || :
}

# forget_kubernetes FOLDER. Undoes kubeadm's work on this host, and asks no API server.
forget_kubernetes() {
    socket=$(cri_socket "$1")
    # kubeadm would empty /var/lib/etcd on any host, even where that is an external etcd's.
    if data=$(etcd_data 2>/dev/null) && [ -n "$data" ]; then printf '%s\n' "$data" | put 600 "$1/etcd-data"; fi
    rm -f /etc/kubernetes/admin.conf
    if command -v kubeadm >/dev/null; then
        detach_volumes
        quietly kubeadm reset --force --skip-phases remove-etcd-member ${socket:+--cri-socket "$socket"}
    fi
    if [ -f "$1/etcd-data" ]; then
        data=$(cat "$1/etcd-data")
        discard "$data/member" "$data"/member-before-*
    fi
}

# begin FOLDER. Only what an earlier attempt of caulk's left is cleared away.
begin() {
    if [ -d "$1/first-pki" ]; then
        echo "clearing away an earlier attempt"
        forget_kubernetes "$1"
        restore_site_files "$1"
        return
    fi
    # The site may have put its own authority there, the keys to its etcd, static Pods or networks.
    copy_folder /etc/kubernetes/manifests "$1/first-manifests"
    copy_folder /etc/cni/net.d "$1/first-cni"
    mkdir -p "$1/first-pki.new"
    copy_folder /etc/kubernetes/pki "$1/first-pki.new"
    mv "$1/first-pki.new" "$1/first-pki"
    sync -f "$1" 2>/dev/null || sync
}

# restore_site_files FOLDER. Puts back what the host had before kubeadm first ran.
restore_site_files() {
    [ -d "$1/first-pki" ] || return 0
    copy_folder "$1/first-pki" /etc/kubernetes/pki
    copy_folder "$1/first-manifests" /etc/kubernetes/manifests
    copy_folder "$1/first-cni" /etc/cni/net.d
}

# copy_folder FROM TO. It makes no folder for nothing.
copy_folder() {
    [ -d "$1" ] && [ -n "$(ls -A "$1")" ] || return 0
    mkdir -p "$2"
    cp -a "$1/." "$2"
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

# own_node NODE FLAG... Reads this host's Node with the kubelet's rights, which a worker has too.
own_node() {
    kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s get node "$@"
}

# join_node FOLDER SKIPPED_PHASES KUBECONFIG DETOUR NODE
# DETOUR is a line for /etc/hosts, for a master that reaches the API on its own port once it has joined.
join_node() {
    begin "$1"
    kubeconfig=$3 detour=$4
    trap 'rm -f "$kubeconfig"; [ -z "$detour" ] || set_hosts "# caulk joining"' EXIT
    use_grant "$kubeconfig"
    if [ -n "$keys" ]; then
        mkdir -p /etc/kubernetes/pki
        printf %s "$keys" | base64 -d | tar -xpf - -C /etc/kubernetes/pki
        place_audit_policy
    fi
    [ -z "$detour" ] || set_hosts "# caulk joining" "$detour"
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
    discard "$1/pki"
    mkdir -m 700 "$1/pki"
    cp -p "$2/ca.crt" "$2/ca.key" "$1/pki"
    kubeadm init phase certs apiserver --config "$1/kubeadm.yaml"
    put 600 "$2/apiserver.key" <"$1/pki/apiserver.key"
    put 644 "$2/apiserver.crt" <"$1/pki/apiserver.crt"
    discard "$1/pki"
    # A newer API server would notice by itself, but not at a moment that can be waited for.
    restart_static_pod kube-apiserver
    wait_for 600 "this master's API server" own_api_is_ready
}
