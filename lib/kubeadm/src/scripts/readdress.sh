# shellcheck shell=sh
# Gives a node's files, and etcd's list of members, the addresses that the hosts now have.

# edit_file SED_SCRIPT FILE
edit_file() {
    [ -f "$2" ] || return 0
    text=$(sed -E "$1" "$2")
    [ "$text" != "$(cat "$2")" ] || return 0
    # The kubelet would start a Pod from any file among the manifests whose name has no dot in front.
    edited=${2%/*}/.${2##*/}.caulk-new
    (umask 077 && printf '%s\n' "$text" >"$edited")
    replace_file "$edited" "$2"
}

# edit_control_plane SED_SCRIPT
edit_control_plane() {
    for name in admin super-admin controller-manager scheduler kubelet; do
        edit_file "$1" "/etc/kubernetes/$name.conf"
    done
    for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
        edit_file "$1" "$MANIFESTS/$name.yaml"
    done
    # These read their kubeconfig only as they start.
    restart_static_pod kube-controller-manager
    restart_static_pod kube-scheduler
}

# edit_kubelet SED_SCRIPT. A new kubelet does not hold back the Pods that kept failing.
edit_kubelet() {
    for file in /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet; do
        edit_file "$1" "$file"
    done
    systemctl restart kubelet
    # The Pod network of caulk's image may be waiting on a connection from the old address.
    systemctl try-restart pod-network 2>/dev/null || :
}

try_to_update_member() {
    members=$(etcdctl member list) || return
    member=$(printf '%s\n' "$members" | grep -F "://$1," | cut -d, -f1)
    [ -z "$member" ] || etcdctl member update "$member" --peer-urls "https://$2"
}

# update_members [OLD_PEER NEW_PEER]...
update_members() {
    await_own_etcd
    while [ $# -gt 0 ]; do
        wait_for 300 "etcd to move its member from $1 to $2" try_to_update_member "$1" "$2"
        shift 2
    done
}

as_kubelet() {
    kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 20s "$@"
}

# reports_address NODE ADDRESS
reports_address() {
    reported=$(as_kubelet get "node/$1" --output 'jsonpath={.status.addresses[?(@.type=="InternalIP")].address}') || return
    echo "it reports $reported"
    case " $reported " in *" $2 "*) ;; *) return 1 ;; esac
}

await_address() {
    wait_for 600 "the node $1 to report $2" reports_address "$@"
}

# host_daemons NODE. Prints the namespace, the name and the readiness of each Pod of a DaemonSet
# that is on the host's network, and that is not being deleted.
# shellcheck disable=SC2016 # The variable is the template's.
host_daemons() {
    as_kubelet get pods --all-namespaces --field-selector "spec.nodeName=$1" --output \
        'go-template={{range $pod := .items}}{{if and .spec.hostNetwork (not .metadata.deletionTimestamp)}}{{range .metadata.ownerReferences}}{{if eq .kind "DaemonSet"}}{{$pod.metadata.namespace}} {{$pod.metadata.name}} {{range $pod.status.conditions}}{{if eq .type "Ready"}}{{.status}}{{end}}{{end}}{{"\n"}}{{end}}{{end}}{{end}}{{end}}'
}

# has_system_daemons NODE COUNT
has_system_daemons() {
    daemons=$(host_daemons "$1") || return
    echo "$daemons"
    [ "$(echo "$daemons" | grep -c '^kube-system .* True$')" -ge "$2" ]
}

# restart_host_daemons NODE. kube-proxy and most Pod networks read the node's address only as they start.
restart_host_daemons() {
    old_daemons=$(host_daemons "$1")
    echo "$old_daemons" | while read -r namespace pod _; do
        [ -z "$pod" ] || as_kubelet delete --namespace "$namespace" "pod/$pod" --wait=false --ignore-not-found
    done
    count=$(echo "$old_daemons" | grep -c '^kube-system ') || :
    wait_for 600 "the Pods of kube-system on $1 to be ready" has_system_daemons "$1" "$count"
}

has_dns() {
    replicas=$(kube get --namespace kube-system deployment/coredns --ignore-not-found \
        --output 'jsonpath={.spec.replicas} {.status.readyReplicas}') || return
    case $replicas in '' | '0 '* | *' '[1-9]*) ;; *) return 1 ;; esac
}

await_dns() {
    wait_for 600 "a Pod of CoreDNS to be ready" has_dns
}
