# shellcheck shell=sh

# run_saved_scripts ROOTFS PHASE. The rootfs' copy holds what must run, since the Spec may no longer say.
run_saved_scripts() {
    if [ -f "$1/.caulk/$2.sh" ]; then
        cd "$1" || exit
        sh ".caulk/$2.sh"
    elif [ "$2" = clean ] && [ ! -d "$1" ]; then
        echo "the rootfs is not on this host, so the runtime and the kubelet stay installed" >&2
    fi
}

# kubeadm leaves these, and they would misroute a later cluster.
clean_network() {
    for tables in iptables ip6tables; do
        rules=$("$tables-save" 2>/dev/null) || continue
        case $rules in *KUBE-* | *CNI-*) ;; *) continue ;; esac
        printf '%s\n' "$rules" | grep -v -e KUBE- -e CNI- | "$tables-restore" ||
            echo "Kubernetes' $tables rules stay until the host restarts" >&2
    done
    for table in ip ip6; do nft delete table "$table" kube-proxy 2>/dev/null || :; done
    for link in cni0 kube-ipvs0; do ip link delete "$link" 2>/dev/null || :; done
}

reset_node() {
    kubeadm_reset
    clean_network
    [ "$(readlink "$HOME/.kube/config" || :)" != /etc/kubernetes/admin.conf ] || rm "$HOME/.kube/config"
    discard /etc/kubernetes/audit-policy.yml /etc/kubernetes/tmp /etc/cni/net.d /var/lib/cni
    restore_site_files
    # What the site has put there stays, such as the key that a backup's Secrets need.
    rmdir /etc/kubernetes/manifests /etc/kubernetes/pki /etc/kubernetes 2>/dev/null || :
}

remove_kubelet() {
    [ -e /usr/bin/kubelet-pre-start.sh ] || [ -e /etc/systemd/system/kubelet.service.d/10-kubeadm.conf ] || return 0
    systemctl --quiet disable --now kubelet 2>/dev/null || :
    rm -f /usr/bin/kubeadm /usr/bin/kubelet /usr/bin/kubectl /usr/bin/kubelet-pre-start.sh \
        /etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
    rmdir /etc/systemd/system/kubelet.service.d /var/lib/kubelet 2>/dev/null || :
    systemctl daemon-reload
}

unlink_rootfs() {
    for link in /var/lib/sealos/data/*/rootfs; do
        case $(readlink "$link" || :) in "${CAULK_STATE%/*}"/images/*) ;; *) continue ;; esac
        rm "$link"
        rmdir "${link%/*}" /var/lib/sealos/data /var/lib/sealos 2>/dev/null || :
    done
}

remove_services() {
    unlink_rootfs
    for unit in caulk-balancer caulk-registry; do
        [ -e "/etc/systemd/system/$unit.service" ] || continue
        systemctl --quiet disable --now "$unit"
        rm "/etc/systemd/system/$unit.service"
        systemctl daemon-reload
    done
    login=/etc/systemd/system/containerd.service.d/caulk-login.conf
    if [ -e "$login" ]; then
        [ ! -f "$CAULK_STATE/add-login" ] || sh "$CAULK_STATE/add-login" /dev/null
        rm "$login"
        rmdir "${login%/*}" 2>/dev/null || :
        systemctl daemon-reload
    fi
    discard /usr/local/libexec/caulk
    for root in /etc/containerd/certs.d /etc/docker/certs.d; do
        rm -f "$root/caulk-ca.crt" "$root"/*/caulk-ca.crt
        for file in "$root"/*/hosts.toml; do
            if grep -qsxF '# Written by caulk.' "$file"; then rm "$file"; fi
        done
        rmdir -p "$root"/* 2>/dev/null || :
    done
}
