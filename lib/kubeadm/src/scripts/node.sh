# shellcheck shell=sh
# Runs kubeadm on the node itself, in the rootfs' directory.

# An adopted host has no kubeadm.yaml, and leaves kubeadm to find the socket.
cri_socket() {
    sed -n 's/^ *criSocket: *//p' "$CAULK_STATE/kubeadm.yaml" 2>/dev/null | tr -d "\"'"
}

# Prints the directory that first-pki is a copy of. No other may be emptied.
saved_pki() {
    if [ -d "$CAULK_STATE/first-pki" ] && [ -f "$CAULK_STATE/first-pki.path" ]; then
        cat "$CAULK_STATE/first-pki.path"
    else
        echo /etc/kubernetes/pki
    fi
}

# kubeadm empties these directories, through any mount that it has not undone.
detach_volumes() {
    # The kubelet would mount the volumes again.
    systemctl stop kubelet 2>/dev/null || :
    each_mount /var/lib/kubelet detach
    for emptied in /var/lib/kubelet "$(saved_pki)" "$MANIFESTS" /etc/kubernetes/tmp; do
        left=$(each_mount "$emptied" echo)
        [ -z "$left" ] || fail "kubeadm would empty what is mounted in $emptied; unmount it: $left"
    done
}

# A mount that is busy is detached all the same. One that lay in another has gone with that one.
detach() {
    umount "$1" 2>/dev/null || umount -l "$1" 2>/dev/null || :
}

# Undoes kubeadm's work on this host, and asks no API server.
kubeadm_reset() {
    socket=$(cri_socket)
    # kubeadm would empty /var/lib/etcd on any host, even where that is an external etcd's.
    if data=$(etcd_flag data-dir 2>/dev/null) && [ -n "$data" ]; then
        printf '%s\n' "$data" | put 600 "$CAULK_STATE/etcd-data"
    fi
    rm -f /etc/kubernetes/admin.conf
    if command -v kubeadm >/dev/null; then
        detach_volumes
        quietly kubeadm reset --force --skip-phases remove-etcd-member --cert-dir "$(saved_pki)" \
            ${socket:+--cri-socket "$socket"}
    fi
    discard "$STOPPED_MANIFESTS"
    if [ -f "$CAULK_STATE/etcd-data" ]; then
        data=$(cat "$CAULK_STATE/etcd-data")
        discard "$data/member" "$data"/member-before-* "$data/caulk-restore" \
            "$data"/caulk-*.db "$data"/caulk-*.db.part
    fi
}

# Only what an earlier attempt of caulk's left is cleared away.
begin_attempt() {
    if [ -d "$CAULK_STATE/first-pki" ]; then
        echo "clearing away an earlier attempt"
        kubeadm_reset
        restore_site_files
        [ "$(saved_pki)" != "$CAULK_PKI" ] || return 0
        # A copy that is half removed must never be taken for a whole one.
        mv "$CAULK_STATE/first-pki" "$CAULK_STATE/first-pki.new"
    fi
    save_site_files
}

# The site may have put its own authority there, the keys to its etcd, static Pods or networks.
save_site_files() {
    copy_folder "$MANIFESTS" "$CAULK_STATE/first-manifests"
    copy_folder /etc/cni/net.d "$CAULK_STATE/first-cni"
    discard "$CAULK_STATE/first-pki.new" "$CAULK_STATE/first-pki.path"
    mkdir -p "$CAULK_STATE/first-pki.new"
    copy_folder "$CAULK_PKI" "$CAULK_STATE/first-pki.new"
    printf '%s\n' "$CAULK_PKI" | put 600 "$CAULK_STATE/first-pki.path"
    mv "$CAULK_STATE/first-pki.new" "$CAULK_STATE/first-pki"
    sync -f "$CAULK_STATE" 2>/dev/null || sync
}

# Puts back what the host had before kubeadm first ran.
restore_site_files() {
    [ -d "$CAULK_STATE/first-pki" ] || return 0
    copy_folder "$CAULK_STATE/first-pki" "$(saved_pki)"
    copy_folder "$CAULK_STATE/first-manifests" "$MANIFESTS"
    copy_folder "$CAULK_STATE/first-cni" /etc/cni/net.d
}

# copy_folder FROM TO. It does not make TO if there is nothing to copy.
copy_folder() {
    [ -d "$1" ] && [ -n "$(ls -A "$1")" ] || return 0
    mkdir -p "$2"
    cp -a "$1/." "$2"
}

# The kubelet does not start unless it has the runtime's cgroup driver.
match_cgroup_driver() {
    driver=$(docker info --format '{{.CgroupDriver}}' 2>/dev/null) || driver=
    case $(cri_socket) in
        *containerd*)
            [ -f /etc/containerd/config.toml ] || return 0
            driver=cgroupfs
            if containerd config dump 2>/dev/null | grep -q 'SystemdCgroup *= *true'; then driver=systemd; fi
            ;;
        *docker*) ;;
        *) return 0 ;;
    esac
    [ -z "$driver" ] || sed -i "s/^cgroupDriver: .*/cgroupDriver: $driver/" "$CAULK_STATE/kubeadm.yaml"
}

# sealos' and sealer's settings name this file, which their images bring.
place_audit_policy() {
    [ ! -f statics/audit-policy.yml ] || put 644 /etc/kubernetes/audit-policy.yml <statics/audit-policy.yml
}

# root's kubeconfig is a link, so that it is renewed with the original.
share_kubeconfig() {
    mkdir -p "$HOME/.kube"
    [ -e "$HOME/.kube/config" ] || ln -sf /etc/kubernetes/admin.conf "$HOME/.kube/config"
}

# kubeadm_init FLAG...
kubeadm_init() {
    kubeadm init --config "$CAULK_STATE/kubeadm.yaml" --skip-token-print "$@"
}

# write_join_kubeconfig FILE. It is removed again as the script ends.
# CAULK_GRANT has the token, the server and its authority, and for a master the keys, a line each.
write_join_kubeconfig() {
    join_kubeconfig=$1 joining_tag=
    trap 'rm -f "$join_kubeconfig"; [ -z "$joining_tag" ] || set_hosts "$joining_tag"' EXIT
    { read -r token && read -r server && read -r authority && read -r keys; } <<END
$CAULK_GRANT

END
    unset CAULK_GRANT
    put 600 "$join_kubeconfig" <<END
apiVersion: v1
kind: Config
clusters: [{name: cluster, cluster: {server: "$server", certificate-authority-data: "$authority"}}]
users: [{name: joiner, user: {token: "$token"}}]
contexts: [{name: join, context: {cluster: cluster, user: joiner}}]
current-context: join
END
}

place_shared_keys() {
    mkdir -p "$CAULK_PKI"
    printf %s "$keys" | base64 -d | tar -xpf - -C "$CAULK_PKI"
}

# set_hosts_while_joining ENTRY. The trap above takes it out of /etc/hosts again.
set_hosts_while_joining() {
    joining_tag="# caulk joining"
    set_hosts "$joining_tag" "$1"
}

# kubeadm_join FLAG...
kubeadm_join() {
    kubeadm join --config "$CAULK_STATE/kubeadm.yaml" "$@"
    if correct_resolver; then systemctl restart kubelet; fi
}

# If the first master has systemd-resolved, kubeadm names that one's file to every node, and no Pod
# starts where it is missing. This succeeds if it has changed the kubelet's settings.
correct_resolver() {
    grep -qsx 'resolvConf: /run/systemd/resolve/resolv.conf' /var/lib/kubelet/config.yaml &&
        ! systemctl --quiet is-active systemd-resolved &&
        sed -i 's|^resolvConf: .*|resolvConf: /etc/resolv.conf|' /var/lib/kubelet/config.yaml
}

# own_node NODE FLAG... Reads this host's Node with the kubelet's rights, which a worker has too.
own_node() {
    kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s get node "$@"
}

# From 1.34 on, kubeadm ends once the kubelet has a certificate, which is before it has a Node.
await_registration() {
    wait_for 300 "the kubelet to register the node $1" own_node "$1"
}

# upload_config KUBEADM. kube-proxy does not notice by itself that its settings have changed.
upload_config() {
    "$1" init phase upload-config all --config "$CAULK_STATE/kubeadm.yaml"
    before=$(proxy_settings)
    [ -n "$before" ] || return 0
    "$1" init phase addon kube-proxy --config "$CAULK_STATE/kubeadm.yaml"
    [ "$before" = "$(proxy_settings)" ] || kube rollout restart --namespace kube-system daemonset/kube-proxy
}

proxy_settings() {
    kube get --namespace kube-system configmap/kube-proxy --ignore-not-found --output 'jsonpath={.data}'
}

# upgrade ARGUMENT... Runs the rootfs' kubeadm, which is newer than the host's.
upgrade() {
    bin/kubeadm upgrade "$@"
}

# When all is well, kubeadm tells people to upgrade by hand, so that output is not shown.
plan_upgrade() {
    quietly bin/kubeadm upgrade plan "$@"
}

# The benchmark wants these private, and kubeadm or the rootfs leave them readable.
restrict_file_modes() {
    for file in /var/lib/kubelet/config.yaml /etc/systemd/system/kubelet.service \
        /etc/systemd/system/kubelet.service.d/*.conf /etc/cni/net.d/*; do
        [ ! -f "$file" ] || chmod 600 "$file"
    done
}

# drop_kubelet_flags NAME... Only a flag that is written with `=` is found, as sealos writes them.
drop_kubelet_flags() {
    for file in /etc/systemd/system/kubelet.service.d/*.conf /var/lib/kubelet/kubeadm-flags.env \
        /etc/default/kubelet /etc/sysconfig/kubelet; do
        for flag; do
            grep -qs -- "--$flag=" "$file" || continue
            rest=$(sed "s/--$flag=[^ \"\\\\]*//g" "$file")
            printf '%s\n' "$rest" | put 644 "$file"
            echo "took --$flag out of $file"
        done
    done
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

# restart_kubelet NODE
restart_kubelet() {
    correct_resolver || :
    systemctl daemon-reload
    systemctl restart kubelet
    wait_for 600 "the kubelet to report its version" reports_version "$1"
}

# await_steady_api SECONDS
await_steady_api() {
    wait_for 600 "this master's API server" stays_ready "$1"
}
