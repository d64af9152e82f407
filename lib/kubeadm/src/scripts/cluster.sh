# shellcheck shell=sh
# Acts on the cluster from one of its masters.

# The label of a node that caulk has cordoned. Its value says whether the node was Ready then.
drained=caulk/drained

await_api() {
    wait_for 120 "the Kubernetes API" kube --request-timeout 10s get --raw /readyz
}

# Prints the token, the server and its authority, a line each.
print_join_token() {
    kubeadm token create --kubeconfig /etc/kubernetes/admin.conf --ttl 30m --description caulk
    sed -n 's/^ *server: *//p' /etc/kubernetes/admin.conf
    sed -n 's/^ *certificate-authority-data: *//p' /etc/kubernetes/admin.conf
}

# Prints, as one line, the files that all masters share.
print_shared_keys() {
    cd "$CAULK_PKI" || exit
    set -- ca.crt ca.key sa.pub sa.key front-proxy-ca.crt front-proxy-ca.key
    [ ! -f etcd/ca.key ] || set -- "$@" etcd/ca.crt etcd/ca.key
    [ ! -f caulk-encryption.yaml ] || set -- "$@" caulk-encryption.yaml
    # The pipe would hide that tar misses a file.
    ls "$@" >/dev/null
    tar -cf - "$@" | base64 | tr -d '\n'
}

revoke_join_tokens() {
    # The filter holds the description `caulk`, in base64.
    tokens=$(kube get secrets --namespace kube-system --field-selector type=bootstrap.kubernetes.io/token \
        --output 'jsonpath={.items[?(@.data.description=="Y2F1bGs=")].metadata.name}')
    # shellcheck disable=SC2086 # A list of names.
    [ -z "$tokens" ] || kube delete secrets --namespace kube-system --ignore-not-found $tokens >/dev/null
}

refuses_network_policy() {
    printf '%s\n' '{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "caulk-trial"}, "spec": {"podSelector": {}}}' |
        kube create --namespace default --dry-run=server --validate=false --filename - 2>&1 | grep -F "$1"
}

takes_network_policy() {
    ! refuses_network_policy "$1"
}

# add_admission_policy NAME MANIFEST. The API server takes a moment to load one.
# To validate, kubectl would fetch the whole OpenAPI document, for which a slow master takes too long.
add_admission_policy() {
    printf '%s\n' "$2" | kube apply --server-side --force-conflicts --field-manager caulk --validate=false --filename -
    wait_for 60 "the API server to refuse a NetworkPolicy" refuses_network_policy "$1"
}

remove_admission_policy() {
    kube delete --ignore-not-found "validatingadmissionpolicybinding/$1" "validatingadmissionpolicy/$1"
    wait_for 60 "the API server to take a NetworkPolicy" takes_network_policy "$1"
}

# label_node NODE LABEL...
label_node() {
    node=$1
    shift
    [ $# -eq 0 ] || kube label --overwrite "node/$node" "$@"
}

# taint_node NODE TAINT... A taint that is to go may have gone already.
taint_node() {
    node=$1
    shift
    for taint; do
        said=$(kube taint --overwrite nodes "$node" "$taint" 2>&1) ||
            case $taint:$said in *-:*taint*"not found"*) ;; *) fail "$said" ;; esac
    done
}

is_ready() {
    [ "$(kube get "node/$1" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}')" = True ]
}

# cordon NODE... A node that somebody else has cordoned gets no label, and so will stay cordoned.
cordon() {
    for node; do
        unschedulable=$(kube get "node/$node" --output 'jsonpath={.spec.unschedulable}')
        [ "$unschedulable" != true ] || continue
        was=unready
        if is_ready "$node"; then was=ready; fi
        kube label --overwrite "node/$node" "$drained=$was" >/dev/null
    done
    kube cordon "$@"
}

# uncordon NODE...
uncordon() {
    for node; do
        was=$(kube get "node/$node" --output "jsonpath={.metadata.labels.$drained}")
        [ -n "$was" ] || continue
        [ "$was" != ready ] || wait_for 600 "the node $node to be Ready again" is_ready "$node"
        kube uncordon "$node"
        kube label "node/$node" "$drained-" >/dev/null
    done
}

# uncordon_others NODE...
uncordon_others() {
    cordoned=$(kube get nodes --selector "$drained" --output 'jsonpath={.items[*].metadata.name}')
    for other in $cordoned; do
        case " $* " in *" $other "*) ;; *) uncordon "$other" ;; esac
    done
}

# holding_budgets NODE... Prints each PodDisruptionBudget that lets none of its Pods there go now.
# shellcheck disable=SC2016 # The variables are the template's.
holding_budgets() {
    kube get poddisruptionbudgets --all-namespaces --output 'go-template={{range .items}}{{if not .status.disruptionsAllowed}}{{.metadata.namespace}} {{.metadata.name}} {{range $key, $value := .spec.selector.matchLabels}}{{$key}}={{$value}},{{end}}{{range .spec.selector.matchExpressions}}{{if eq .operator "DoesNotExist"}}!{{end}}{{.key}}{{if .values}} {{if eq .operator "NotIn"}}not{{end}}in ({{range $place, $value := .values}}{{if $place}},{{end}}{{$value}}{{end}}){{end}},{{end}}{{"\n"}}{{end}}{{end}}' |
        while read -r namespace budget selector; do
            for node; do
                held=$(kube get pods --namespace "$namespace" --selector "${selector%,}" \
                    --field-selector "spec.nodeName=$node" --output 'jsonpath={.items[*].metadata.name}')
                [ -z "$held" ] || echo "the PodDisruptionBudget $namespace/$budget holds $held on $node"
            done
        done
}

# drain_and_explain FLAG NODE... kubectl says that a budget holds a Pod, and not which.
drain_and_explain() {
    kube drain --ignore-daemonsets --delete-emptydir-data "$@" &
    drainer=$! waited=0 told=
    shift
    while [ -d "/proc/$drainer" ] && sleep 1; do
        waited=$((waited + 1))
        [ $((waited % 15)) = 0 ] || continue
        holding=$(holding_budgets "$@" 2>/dev/null) || continue
        [ -z "$holding" ] || [ "$holding" = "$told" ] || echo "$holding" >&2
        told=$holding
    done
    wait "$drainer"
}

# evict_pods FLAG NODE... It waits for as long as a PodDisruptionBudget makes it.
evict_pods() {
    # kubectl gives up at the first request that fails, as one may while a master restarts.
    for _ in 1 2 3; do
        drain_and_explain "$@" && return
        await_api
    done
    return 1
}

# spare_unmanaged_pods NODE. Labels the Pods that no controller would start again.
# shellcheck disable=SC2016 # The variable is the template's.
spare_unmanaged_pods() {
    pods=$(kube get pods --all-namespaces --field-selector "spec.nodeName=$1" --output \
        'go-template={{range .items}}{{$bare := true}}{{range .metadata.ownerReferences}}{{if .controller}}{{$bare = false}}{{end}}{{end}}{{if $bare}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}')
    for pod in $pods; do
        kube label --overwrite --namespace "${pod%/*}" "pod/${pod#*/}" caulk/stays=true
    done
}

dns_is_rolled_out() {
    kube rollout status --namespace kube-system deployment/coredns --timeout 120s >/dev/null 2>&1
}

# move_dns NODE... Moves all but one of CoreDNS' Pods in turn, since a drain stops all at once.
move_dns() {
    pods=$(for node; do
        kube get pods --namespace kube-system --selector k8s-app=kube-dns \
            --field-selector "spec.nodeName=$node" --output name
    done)
    # shellcheck disable=SC2086 # A list of names.
    set -- $pods
    while [ $# -gt 0 ] && dns_is_rolled_out && [ $# -gt 1 ]; do
        kube delete --namespace kube-system "$1" --ignore-not-found
        shift
    done
}

# drain NODE...
drain() {
    for node; do spare_unmanaged_pods "$node"; done
    move_dns "$@"
    evict_pods '--pod-selector=!caulk/stays' "$@"
}

# drain_for_removal NODE. Pods on a node that is not Ready would never be seen to end.
drain_for_removal() {
    is_ready "$1" 2>/dev/null || return 0
    kube cordon "$1"
    move_dns "$1"
    evict_pods --force "$1"
}

try_to_remove_member() {
    members=$(etcdctl member list) || return
    member=$(printf '%s\n' "$members" | grep -F "://$1" | cut -d, -f1)
    [ -z "$member" ] || etcdctl --command-timeout 120s member remove "$member"
}

# remove_etcd_member NODE PEER. etcd itself refuses while that would cost its quorum.
remove_etcd_member() {
    wait_for 180 "etcd to let $1 go" try_to_remove_member "$2"
}

delete_node() {
    wait_for 120 "the node $1 to be deleted" kube delete "node/$1" --ignore-not-found
}

# save_snapshot NAME. The timer may take one while an upgrade does, so each has its own temporary files.
save_snapshot() {
    snapshots=$CAULK_STATE/snapshots
    # The data directory is the one place that both the Pod and the host can write to.
    file=$(etcd_flag data-dir)/caulk-${1%%-*}.db
    quietly etcdctl --command-timeout 120s snapshot save "$file"
    (umask 077 && mkdir -p "$snapshots")
    saved=$snapshots/$(date -u +%Y%m%dT%H%M%SZ)-$1.db
    # etcd may have a disk of its own, and a move between disks can stop halfway.
    mv -f "$file" "$snapshots/${1%%-*}.caulk-new"
    replace_file "$snapshots/${1%%-*}.caulk-new" "$saved"
    echo "etcd is saved in $saved"
}

# keep_snapshot NAME. The three latest stay.
keep_snapshot() {
    save_snapshot "$1"
    set -- "$snapshots"/[0-9]*Z-before-*.db
    while [ $# -gt 3 ]; do
        rm "$1"
        shift
    done
}
