# shellcheck shell=sh
# Gives a new master what a backup has, before kubeadm runs on it. An API server that started with an
# empty etcd would make the workers stop all their Pods.

# place_saved_keys TAR
place_saved_keys() {
    mkdir -p "$CAULK_PKI"
    tar -xpf "$1" -C "$CAULK_PKI"
}

# Finds the image as find_image does. Under a sealos rootfs, only crictl pulls through the image's shim.
pull_etcd_image() {
    etcd_image=$(kubeadm config images list --config "$CAULK_STATE/kubeadm.yaml" | grep '/etcd[:@]') ||
        fail "kubeadm names no image for etcd"
    pulled=$(kubeadm config images pull --config "$CAULK_STATE/kubeadm.yaml" 2>&1) ||
        crictl pull "$etcd_image" >/dev/null 2>&1 || fail "$pulled"
    find_image "$etcd_image"
}

# claim_etcd_data DATA. With this note, the next attempt clears the data away, and so does a reset.
claim_etcd_data() {
    [ ! -e "$1/member" ] || fail "$1/member is not caulk's; move it away"
    printf '%s\n' "$1" | put 600 "$CAULK_STATE/etcd-data"
    (umask 077 && mkdir -p "$1")
}

# drop_staging DATA
drop_staging() {
    discard "$1/caulk-restore"
}
