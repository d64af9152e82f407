#!/usr/bin/env bash
# The `check` hook: says all that would keep this image from working here, and changes nothing.
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh

host_problems() {
    local program
    for program in systemctl mount umount losetup ip bridge iptables; do
        has "$program" || [[ -e ../tools/bin/$program ]] || echo "$program is missing: install it"
    done
    if ! is_installed && has containerd; then
        echo "this host has a containerd of its own, $(command -v containerd): uninstall it"
    fi
}

problems=$(env_problems && host_problems)
[[ -z $problems ]] || fail "$problems"
