# shellcheck shell=bash
# Shared by the scripts in this folder, which start in it.
# shellcheck source=e2e/common.sh
. ../common.sh

# debian_suite VERSION. Kubernetes before 1.34 comes with containerd 1.7, helm 3 and an older etcd, so
# that an upgrade crosses those too.
debian_suite() {
    if [[ $1 == 1.3[123].* ]]; then echo trixie; else echo forky; fi
}

etcd_tag() {
    if [[ $(debian_suite "$1") == trixie ]]; then echo 3.5.16-0; else echo 3.5.30-0; fi
}

# payload_folder VERSION. Its name follows the scripts that fill it.
payload_folder() {
    local recipes
    recipes=$(cat payload common.sh containers.sh ../../rootfs/gather-tools | sha256sum)
    printf '%s/kubernetes/%s-%.12s\n' "$cache" "$1" "$recipes"
}
