# shellcheck shell=sh
# Takes a node out of service for a while, and sees that all is as it was afterwards.

# The annotation of a node that lists the workloads which were not ready before it was drained.
unready_before=caulk/unready-before
# This is gone once the host has booted again.
going_down=/run/caulk-going-down

# others_have_quorum PEER. PEER is this member's address, with its port.
others_have_quorum() {
    members=$(etcdctl member list) || return
    voters=$(printf '%s\n' "$members" | grep -c ', false$') healthy=0
    for url in $(printf '%s\n' "$members" | grep ', false$' | grep -vF "://$1" | cut -d, -f5); do
        if (etcdctl_at "$url" endpoint health); then healthy=$((healthy + 1)); fi
    done
    [ $((healthy * 2)) -gt "$voters" ] || { echo "$healthy of the other members are healthy, of $voters in all" && false; }
}

# require_quorum PEER
require_quorum() {
    wait_for 120 "etcd to have a quorum without this master" others_have_quorum "$1"
}

# Prints KIND/NAMESPACE/NAME for each workload that has fewer ready Pods than it should.
unready_workloads() {
    listed=$(kube --request-timeout 30s get deployments,statefulsets,daemonsets --all-namespaces --output \
        'jsonpath={range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name} {.spec.replicas}{.status.desiredNumberScheduled} {.status.readyReplicas}{.status.numberReady}{"\n"}{end}') || return
    printf '%s\n' "$listed" | while read -r name wanted ready; do
        [ "${ready:-0}" -ge "${wanted:-0}" ] || echo "$name"
    done
}

# note_unready NODE. A note that an earlier attempt has left is from before its drain, and stays.
note_unready() {
    noted=$(kube get "node/$1" --output "jsonpath={.metadata.annotations.$unready_before}")
    [ -z "$noted" ] || return 0
    unready=$(unready_workloads)
    kube annotate "node/$1" "$unready_before=,$(printf '%s\n' "$unready" | tr '\n' ,)" >/dev/null
}

# are_as_ready_as LIST
are_as_ready_as() {
    unready=$(unready_workloads) || return
    worse=$(for name in $unready; do case $1 in *",$name,"*) ;; *) echo "$name" ;; esac; done)
    [ -z "$worse" ] || { echo "$worse" && false; }
}

# await_workloads NODE
await_workloads() {
    noted=$(kube get "node/$1" --output "jsonpath={.metadata.annotations.$unready_before}")
    [ -n "$noted" ] || return 0
    wait_for 600 "the workloads that were ready to be so again" are_as_ready_as "$noted"
    kube annotate "node/$1" "$unready_before-" >/dev/null
}

# reboot_once STAMP [PEER]. The line dies with its host, and succeeds when it is run again.
reboot_once() {
    if [ "$(cat "$CAULK_STATE/rebooted" 2>/dev/null)" = "$1" ] && [ ! -e "$going_down" ]; then return; fi
    [ $# = 1 ] || require_quorum "$2"
    : >"$going_down"
    printf '%s\n' "$1" | put 600 "$CAULK_STATE/rebooted"
    # Whatever waits for this line must end first, or it would take the shutdown for a failure.
    trap 'sleep 2; exit 1' TERM
    systemctl reboot
    sleep 900
    fail "the host was told to reboot, and is still up"
}

# reports_ready NODE. A Node stays Ready for a while after its kubelet has gone, so the kubelet
# that runs now must have said it.
reports_ready() {
    systemctl is-active kubelet || return
    started=$(TZ=UTC systemctl show kubelet --property ActiveEnterTimestamp --value)
    said=$(kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s get "node/$1" --output \
        'jsonpath={range .status.conditions[?(@.type=="Ready")]}{.status} {.lastHeartbeatTime} {.message}{end}') || return
    echo "$said"
    heard=${said#* }
    [ "${said%% *}" = True ] && [ "$(date -d "${heard%% *}" +%s)" -ge "$(date -d "$started" +%s)" ]
}

await_node() {
    wait_for 600 "the node $1 to be Ready" reports_ready "$1"
}
