#!/usr/bin/env bash
# The `clean` hook: runs after caulk has undone kubeadm's work, and undoes as much of `init` as was done.
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh

# A stop of containerd spares its shims, and the containers are in a slice of their own.
stop_containers() {
    stop_unit containerd
    systemctl kill --signal=KILL kubepods.slice containerd.service 2>/dev/null || :
    systemctl stop kubepods.slice 2>/dev/null || :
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
    rm -r "$state"
}

is_installed || exit 0
criData=$(<"$state/criData")
stop_unit kubelet
stop_containers
unmount_leftovers
remove_pod_network
remove_files
systemctl daemon-reload
systemctl reset-failed containerd kubelet pod-network 2>/dev/null || :
