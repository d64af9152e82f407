# shellcheck shell=sh
# Describes a node, and changes nothing on it.

# show_unit SECTION UNIT... Prints the state of the first that the host has.
show_unit() {
    section "$1"
    shift
    for unit; do
        if systemctl cat "$unit" >/dev/null 2>&1; then
            systemctl is-active "$unit" || :
            return
        fi
    done
}

show_services() {
    show_unit balancer caulk-balancer
    show_unit registry caulk-registry registry
    show_unit keepalived caulk-vip
}

# show_pem NAME FILE. Only its first certificate leaves the host, and no key.
show_pem() {
    [ -f "$2" ] || return 0
    echo "$1 der $(sed -n '/END CERTIFICATE/q; /BEGIN CERTIFICATE/,$p' "$2" | sed 1d | tr -d '\r\n')"
}

# Prints a line for each, under the name that kubeadm knows it by.
show_certificates() {
    section time
    date +%s
    section certificates
    for file in "$CAULK_PKI"/*.crt "$CAULK_PKI"/etcd/*.crt; do
        name=${file#"$CAULK_PKI"/}
        show_pem "$(echo "${name%.crt}" | tr '/ ' --)" "$file"
    done
    for name in admin super-admin controller-manager scheduler; do
        file=/etc/kubernetes/$name.conf
        if [ -f "$file" ]; then sed -n "s/^ *client-certificate-data: */$name.conf pem /p" "$file"; fi
    done
    show_pem kubelet-client /var/lib/kubelet/pki/kubelet-client-current.pem
}

require_healthy_etcd() {
    etcd_manifest >/dev/null
    health=$(etcdctl endpoint health 2>&1) || fail "$(echo "$health" | grep -v '^{')"
}

show_etcd() {
    (etcd_manifest) >/dev/null || return 0
    section etcd-local
    echo yes
    section etcd-status
    (etcdctl endpoint status --write-out json) || return 0
    section etcd-health
    (require_healthy_etcd) >/dev/null || return 0
    echo healthy
    section etcd-members
    (etcdctl member list --write-out json) || :
}

show_etcd_member() {
    manifest=$(etcd_manifest)
    show_unit kubelet kubelet
    section manifest
    cat "$manifest"
    section authority
    cat "$CAULK_PKI/ca.crt"
    section encryption-key
    if grep -qF /caulk-encryption.yaml "$MANIFESTS/kube-apiserver.yaml" \
        "$STOPPED_MANIFESTS/kube-apiserver.yaml" 2>/dev/null; then
        sed -n 's/.*name: *\(caulk-[0-9a-f]*\).*/\1/p' "$CAULK_PKI/caulk-encryption.yaml" || :
    fi
    section etcd-status
    (etcdctl endpoint status --write-out json) 2>/dev/null || :
}

show_snapshots() {
    show_unit snapshot-timer caulk-snapshot.timer
    section snapshot-result
    systemctl show caulk-snapshot.service --property Result --value 2>/dev/null || :
    section snapshots
    for file in "$CAULK_STATE"/snapshots/[0-9]*Z-*.db; do
        [ ! -f "$file" ] || printf '%s\n' "$file"
    done
}

show_control_plane() {
    show_certificates
    show_snapshots
    section stopped
    ls "$STOPPED_MANIFESTS" 2>/dev/null || :
    show_etcd
    section nodes
    fields='{.metadata.name},{.status.nodeInfo.kubeletVersion},{.spec.unschedulable}'
    ready='{.status.conditions[?(@.type=="Ready")].status}'
    kube --server "$(own_api)" --request-timeout 10s get nodes \
        --output "jsonpath={range .items[*]}$fields,$ready{\"\\n\"}{end}" || :
}

# A server that is not ready would list every one of its checks.
require_ready_api() {
    own_api_is_ready 2>/dev/null || fail "it is down, or not ready"
}

show_kubeconfig() {
    section api
    own_api
    section certificate
    cat "$CAULK_PKI/apiserver.crt"
    section kubeconfig
    cat /etc/kubernetes/admin.conf
}

# Prints each node's name, version and addresses, and then the masters' names.
show_nodes() {
    section nodes
    kube get nodes --output \
        'jsonpath={range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}'
    section masters
    kube get pods --namespace kube-system --selector component=kube-apiserver,tier=control-plane \
        --output 'jsonpath={.items[*].spec.nodeName}'
}

# print_document CONFIGMAP KEY
print_document() {
    printf '\n---\n'
    kube get --namespace kube-system "configmap/$1" --ignore-not-found --output "jsonpath={.data.$2}"
}

# print_stored_config KUBELET_CONFIGMAP... The first document gives the API server's port.
print_stored_config() {
    api=$(own_api)
    printf 'kind: InitConfiguration\nlocalAPIEndpoint: {bindPort: %s}\n' "${api##*:}"
    print_document kubeadm-config ClusterConfiguration
    print_document kube-proxy 'config\.conf'
    for name; do print_document "$name" kubelet; done
}

# The data directory is the one place that both the Pod and the host can write to.
print_snapshot() {
    snapshot=$(etcd_flag data-dir)/caulk-backup-$$.db
    trap 'rm -f "$snapshot" "$snapshot.part"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
    etcdctl snapshot save "$snapshot" >&2
    cat "$snapshot"
}

print_pki() {
    tar -chf - -C "$CAULK_PKI" .
}
