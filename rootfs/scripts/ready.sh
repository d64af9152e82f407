#!/usr/bin/env bash
# The image's command: waits until this host's Node is Ready.
cd "$(dirname "$0")" || exit
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh

# No Node is Ready before a later image has brought a Pod network.
[[ ${CNI:?} != none ]] || exit 0

export KUBECONFIG=/etc/kubernetes/kubelet.conf KUBECACHEDIR=$PWD/.cache
while ((SECONDS < 300)); do
    user=$(kubectl auth whoami --request-timeout=20s -o 'jsonpath={.status.userInfo.username}') &&
        kubectl wait --for=condition=Ready --timeout=60s "node/${user#system:node:}" &&
        exit
    sleep 1
done
journalctl --no-pager --lines=20 --unit=pod-network --unit=kubelet >&2
fail "this node is not Ready after five minutes"
