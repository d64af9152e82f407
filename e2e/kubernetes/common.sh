# shellcheck shell=bash
# Shared by the scripts in this folder, which start in it.
# shellcheck source=e2e/common.sh
. ../common.sh

# payload_folder VERSION. Its name follows the scripts that fill it.
payload_folder() {
    local recipes
    recipes=$(cat payload containers.sh ../../rootfs/gather-tools | sha256sum)
    printf '%s/kubernetes/%s-%.12s\n' "$cache" "$1" "$recipes"
}
