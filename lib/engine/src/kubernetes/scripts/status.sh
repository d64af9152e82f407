# shellcheck shell=sh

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

show_worker() {
    show_unit balancer caulk-balancer
    show_unit registry caulk-registry registry
}

show_etcd() {
    section etcd-external
    (etcd_manifest) >/dev/null || echo yes
    section etcd-status
    (own_etcdctl endpoint status --write-out json) || return 0
    section etcd-health
    (own_etcd_is_healthy) >/dev/null || return 0
    echo healthy
    section etcd-members
    (own_etcdctl member list --write-out json) || :
}

show_master() {
    show_worker
    show_certificates
    section parked
    # shellcheck disable=SC2154 # Set in control_plane.sh.
    ls "$parked" 2>/dev/null || :
    show_etcd
    section nodes
    fields='{.metadata.name},{.status.nodeInfo.kubeletVersion},{.spec.unschedulable}'
    ready='{.status.conditions[?(@.type=="Ready")].status}'
    kube --server "$(own_api)" --request-timeout 10s get nodes \
        --output "jsonpath={range .items[*]}$fields,$ready{\"\\n\"}{end}" || :
}
