#!/usr/bin/env bash
# The image's command: waits until this host's Node is Ready, and on a master sees to CoreDNS.
cd "$(dirname "$0")" || exit
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh
# In the working folder, kubectl's cache would count as somebody's files when the image is removed.
KUBECACHEDIR=$(mktemp -d)
export KUBECACHEDIR
trap 'rm -rf "$KUBECACHEDIR"' EXIT

as_node() {
    kubectl --kubeconfig /etc/kubernetes/kubelet.conf "$@"
}

as_admin() {
    kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system --request-timeout=60s "$@"
}

# An API server may be starting again, as after the kubelet has.
look_up() {
    local end=$((SECONDS + 180))
    until as_admin get "$@"; do
        ((SECONDS < end)) || return
        sleep 2
    done
}

# Sets `self`.
await_own_node() {
    local user
    while ((SECONDS < 300)); do
        user=$(as_node auth whoami --request-timeout=20s -o 'jsonpath={.status.userInfo.username}') &&
            self=${user#system:node:} &&
            as_node wait --for=condition=Ready --timeout=60s "node/$self" &&
            return
        sleep 1
    done
    journalctl --no-pager --lines=20 --unit=pod-network --unit=kubelet >&2
    fail "this node is not Ready after five minutes"
}

# Succeeds once a second node can take Pods. With no second node, it fails at once.
await_second_node() {
    local end=$((SECONDS + 60)) taints
    while taints=$(look_up nodes -o 'jsonpath={range .items[*]}node {.spec.taints[*].key}{"\n"}{end}') &&
        [[ $taints == *$'\n'* ]] && ((SECONDS < end)); do
        (($(grep -cv node.kubernetes.io/ <<<"$taints") < 2)) || return 0
        sleep 1
    done
    return 1
}

has_name_server() {
    local file
    file=$(sed -n 's/^resolvConf: *//p' /var/lib/kubelet/config.yaml | tr -d '"')
    grep -s '^nameserver' "${file:-/etc/resolv.conf}" | grep -vE '\s(127\.|::1\b)' >/dev/null
}

# CoreDNS does not start if it has nowhere to forward to, as in a site with no DNS server.
# Of several masters, the first to replace the Corefile succeeds.
stop_forwarding() {
    local before after
    before=$(look_up configmap/coredns --ignore-not-found -o yaml) || fail "the API server does not answer"
    after=$(sed '\|^ *forward \. /etc/resolv.conf {$|,/}$/d' <<<"$before")
    [[ $before != "$after" ]] && as_admin replace --validate=false -f - <<<"$after" &&
        as_admin delete pods --selector k8s-app=kube-dns --wait=false
}

# kubeadm starts all of CoreDNS on the first master, whose loss would then stop all lookups.
spread_dns() {
    local pods
    pods=$(look_up pods --selector k8s-app=kube-dns -o 'jsonpath={range .items[*]}{.metadata.name} {.spec.nodeName}{"\n"}{end}')
    if [[ $pods == *$'\n'* ]] && ! grep -qv " $self\$" <<<"$pods"; then
        as_admin delete "pod/${pods%% *}" --wait=false
    fi
}

# With CNI=none, no Node is Ready before a later image has brought a Pod network.
[[ ${CNI:?} == none ]] || await_own_node
[[ -f /etc/kubernetes/admin.conf ]] && is_installed || exit 0

has_company=
if [[ $CNI != none ]] && await_second_node; then has_company=yes; fi
if ! has_name_server && stop_forwarding; then
    echo "this host has no DNS server, so CoreDNS answers for the cluster's own names alone"
elif [[ -n $has_company ]]; then
    spread_dns
fi
