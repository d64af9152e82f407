#!/usr/bin/env bash
# The `clean` hook: runs after `kubeadm reset`, and undoes as much of `init` as was done.
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh

# Containers outlive containerd, so they go first.
remove_containers() {
    local task
    systemctl --quiet is-active containerd || return 0
    for task in $(ctr --namespace k8s.io tasks list --quiet); do
        ctr --namespace k8s.io tasks delete --force "$task" || :
    done
}

stop_containerd() {
    # Its shims are in the unit's cgroup, and a stop would spare them.
    systemctl kill --signal=KILL containerd 2>/dev/null || :
    stop_unit containerd
}

# Deleting through a mount that is left would delete a volume's data.
unmount_leftovers() {
    local target
    while read -r _ target _; do
        printf -v target %b "${target//\\/\\0}"
        case $target in
            /run/containerd/* | /run/netns/cni-* | /var/lib/kubelet/* | "${criData:?}"/*/*)
                umount --lazy "$target"
                ;;
        esac
    done < <(tac /proc/mounts)
}

remove_service_rules() {
    local tables rules
    for tables in iptables ip6tables; do
        if rules=$("$tables-save" 2>/dev/null) && [[ $rules =~ KUBE-|CNI- ]]; then
            grep -vE 'KUBE-|CNI-' <<<"$rules" | "$tables-restore"
        fi
    done
    ip link delete kube-ipvs0 2>/dev/null || :
    nft delete table ip kube-proxy 2>/dev/null || :
    nft delete table ip6 kube-proxy 2>/dev/null || :
}

remove_files() {
    local path
    # criData may be a folder that holds other things too.
    rm -rf --one-file-system "${criData:?}"/io.containerd.* "$criData/tmpmounts" /run/containerd \
        /var/lib/cni /var/log/pods /var/log/containers /var/cache/pod-network
    while read -r path; do
        rm -rf "$path" "$path.new"
    done <"$installed"
    rmdir "$criData" /etc/containerd /etc/cni/net.d /etc/cni /opt/cni/bin /opt/cni \
        /opt/containerd/{bin,lib,} 2>/dev/null || :
    rm -r "${installed%/*}"
}

is_installed || exit 0
stop_unit kubelet
remove_containers
stop_containerd
unmount_leftovers
remove_pod_network
remove_service_rules
remove_files
systemctl daemon-reload
systemctl reset-failed containerd kubelet pod-network 2>/dev/null || :
