#!/usr/bin/env bash
# The `upgrade` hook: runs on a drained node, after `kubeadm upgrade`.
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh

problems=$(env_problems)
[[ -z $problems ]] || fail "$problems"

if is_installed; then
    install_node
else
    # An adopted node keeps the runtime and the network that it came with.
    for program in kubeadm kubelet kubectl; do
        replace 755 "../bin/$program" "$(command -v "$program" || echo "/usr/local/bin/$program")"
    done
fi
systemctl restart kubelet
