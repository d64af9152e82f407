# shellcheck shell=sh
# SELF is the node that these run on.

# Its value says whether the node was Ready when caulk cordoned it.
drained=caulk/drained

# After a master has stopped, the API can fail for some seconds.
await_api() {
    wait_for 120 "the Kubernetes API" kube --request-timeout 10s get --raw /readyz
}

# remove_member SELF PEER. etcd itself refuses while that would cost its quorum.
remove_member() {
    members=$(etcdctl "$1" member list) || return
    member=$(printf '%s\n' "$members" | grep -F "://$2" | cut -d, -f1)
    [ -z "$member" ] || etcdctl "$1" member remove "$member"
}

# forget_node SELF NODE PEER. PEER is empty unless the node may be a member of etcd.
forget_node() {
    await_api
    [ -z "$3" ] || wait_for 180 "etcd to let $2 go" remove_member "$1" "$3"
    wait_for 120 "the node $2 to be deleted" kube delete "node/$2" --ignore-not-found
}

# grant SELF KEYS [NODE PEER]... Clears away those nodes, and prints what a new one joins with.
grant() {
    self=$1 keys=$2
    shift 2
    while [ $# -gt 0 ]; do
        forget_node "$self" "$1" "$2" >&2
        shift 2
    done
    await_api
    kubeadm token create --kubeconfig /etc/kubernetes/admin.conf --ttl 30m --description caulk
    sed -n 's/^ *server: *//p' /etc/kubernetes/admin.conf
    sed -n 's/^ *certificate-authority-data: *//p' /etc/kubernetes/admin.conf
    [ -n "$keys" ] || return 0
    cd /etc/kubernetes/pki || exit
    set -- ca.crt ca.key sa.pub sa.key front-proxy-ca.crt front-proxy-ca.key
    [ ! -f etcd/ca.key ] || set -- "$@" etcd/ca.crt etcd/ca.key
    ls "$@" >/dev/null
    tar -cf - "$@" | base64 | tr -d '\n'
}

revoke_tokens() {
    # The description, in base64.
    tokens=$(kube get secrets --namespace kube-system --field-selector type=bootstrap.kubernetes.io/token \
        --output 'jsonpath={.items[?(@.data.description=="Y2F1bGs=")].metadata.name}')
    # shellcheck disable=SC2086 # A list of names.
    [ -z "$tokens" ] || kube delete secrets --namespace kube-system --ignore-not-found $tokens >/dev/null
}

is_ready() {
    [ "$(kube get "node/$1" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}')" = True ]
}

# uncordon NODE... Returns to service all that caulk has drained, but these.
uncordon() {
    await_api
    nodes=$(kube get nodes --selector "$drained" --output "jsonpath={range .items[*]}{.metadata.name}={.metadata.labels.$drained} {end}")
    for pair in $nodes; do
        node=${pair%=*}
        case " $* " in *" $node "*) continue ;; esac
        [ "${pair#*=}" != ready ] || wait_for 600 "the node $node to be Ready again" is_ready "$node"
        kube uncordon "$node"
        kube label "node/$node" "$drained-" >/dev/null
    done
}

# evict_pods FLAG... NODE... It waits as long as a PodDisruptionBudget makes it.
evict_pods() {
    emptied=--delete-emptydir-data
    kubectl drain --help | grep -q -e "$emptied" || emptied=--delete-local-data
    # It gives up at the first request that fails, as one may while a master restarts.
    for _ in 1 2 3; do
        kube drain --ignore-daemonsets "$emptied" "$@" && return
        await_api
    done
    return 1
}

# A Pod that nothing would start again is left to run through the upgrade.
spare_lone_pods() {
    pods=$(kube get pods --all-namespaces --field-selector "spec.nodeName=$1" --output \
        'go-template={{range .items}}{{if not .metadata.ownerReferences}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}')
    for pod in $pods; do
        kube label --overwrite --namespace "${pod%/*}" "pod/${pod#*/}" caulk/stays=true
    done
}

dns_is_whole() {
    kube rollout status --namespace kube-system deployment/coredns --timeout 120s >/dev/null 2>&1
}

# thin_out_dns NODE... Leaves one Pod of CoreDNS for the drain, which would stop all at once.
thin_out_dns() {
    kube cordon "$@"
    pods=$(for node; do
        kube get pods --namespace kube-system --selector k8s-app=kube-dns \
            --field-selector "spec.nodeName=$node" --output name
    done)
    # shellcheck disable=SC2086 # A list of names.
    set -- $pods
    while [ $# -gt 0 ] && dns_is_whole && [ $# -gt 1 ]; do
        kube delete --namespace kube-system "$1" --ignore-not-found
        shift
    done
}

# drain NODE... A node that somebody else has cordoned will stay so.
drain() {
    uncordon "$@"
    for node; do
        if [ "$(kube get "node/$node" --output 'jsonpath={.spec.unschedulable}')" != true ]; then
            was=unready
            if is_ready "$node"; then was=ready; fi
            kube label --overwrite "node/$node" "$drained=$was" >/dev/null
        fi
        spare_lone_pods "$node"
    done
    thin_out_dns "$@"
    evict_pods --pod-selector '!caulk/stays' "$@"
}

# vacate NODE. Pods on a node that is not Ready would never be seen to end.
vacate() {
    await_api
    is_ready "$1" 2>/dev/null || return 0
    thin_out_dns "$1"
    evict_pods --force "$1"
}

# snapshot SELF FOLDER NAME. Keeps the three latest.
snapshot() {
    file=$(etcd_data)/caulk-snapshot.db
    quietly etcdctl "$1" snapshot save "$file"
    (umask 077 && mkdir -p "$2")
    kept=$2/$(date -u +%Y%m%dT%H%M%SZ)-$3.db
    # etcd may have a disk of its own, and a move between disks can stop halfway.
    mv -f "$file" "$2/incoming.caulk-new"
    replace_file "$2/incoming.caulk-new" "$kept"
    echo "etcd is saved in $kept"
    set -- "$2"/[0-9]*Z-before-*.db
    while [ $# -gt 3 ]; do
        rm "$1"
        shift
    done
}

# mark_node NODE LABELS TAINTS. Each is a list for kubectl, in which no item holds a space.
mark_node() {
    # shellcheck disable=SC2086
    [ -z "$2" ] || kube label --overwrite "node/$1" $2
    for taint in $3; do
        said=$(kube taint --overwrite nodes "$1" "$taint" 2>&1) ||
            case $taint:$said in *-:*taint*"not found"*) ;; *) fail "$said" ;; esac
    done
}

settle() {
    uncordon
    revoke_tokens
}
