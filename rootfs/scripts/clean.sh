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

# Prints the mount points, each with a NUL, and each before the one that it lies in.
mount_points() {
    local target
    while read -r _ target _; do
        printf '%b\0' "${target//\\/\\0}"
    done < <(tac /proc/mounts)
}

unmount_leftovers() {
    local target data kubelet
    data=$(realpath -m "${criData:?}") kubelet=$(realpath -m /var/lib/kubelet)
    while IFS= read -r -d '' target; do
        case $target in
            /run/containerd/* | /run/netns/cni-* | "$kubelet"/* | "$data"/io.containerd.*/* | "$data"/tmpmounts/*)
                umount -l "$target"
                ;;
        esac
    done < <(mount_points)
}

# discard PATH... Stops at mount points. `rm --one-file-system` would cross a bind mount.
discard() {
    local path real target holds_mount
    for path; do
        real=$(realpath -m "${path%/*}/") holds_mount=
        real=${real%/}/${path##*/}
        for target in "${mounts[@]}"; do
            if [[ $target == "$real" ]]; then
                echo "$path is a mount point, and stays as it is" >&2
                continue 2
            fi
            if [[ $target == "$real"/* ]]; then holds_mount=yes; fi
        done
        if [[ -n $holds_mount && ! -L $path ]]; then discard "$path"/*; else rm -rf "$path"; fi
    done
}

remove_files() {
    local path mounts=()
    shopt -s dotglob nullglob
    while IFS= read -r -d '' path; do mounts+=("$path"); done < <(mount_points)
    # criData may be a folder that holds other things too.
    discard "${criData:?}"/io.containerd.* "$criData/tmpmounts" /run/containerd \
        /var/lib/cni /var/log/pods /var/log/containers /var/cache/pod-network
    while read -r path; do
        discard "$path" "$path.new"
    done <"$installed"
    restore_originals
    rmdir "$criData" /etc/containerd /etc/cni/net.d /etc/cni /opt/cni/bin /opt/cni \
        /opt/containerd/{bin,lib,} 2>/dev/null || :
    # Without this list, a hook that runs again removes nothing that was restored.
    rm "$installed"
    discard "$state"
}

restore_originals() {
    local path
    while read -r path; do
        if [[ -e $originals$path || -L $originals$path ]]; then cp -a "$originals$path" "$path"; fi
    done <"$installed"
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
