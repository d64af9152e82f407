# shellcheck shell=sh
# What a support file holds of a host and of the cluster. No function prints an object's spec, since
# that may hold a secret.

units="containerd docker kubelet caulk-balancer caulk-registry caulk-vip caulk-snapshot.timer pod-network"

# try COMMAND... Shows the command with its output, or with its complaint.
try() {
    printf '$ %s\n' "$*"
    "$@" 2>&1 || :
    echo
}

own_units() {
    for unit in $units; do
        [ "$(systemctl show "$unit" --property LoadState --value 2>/dev/null)" != loaded ] || echo "$unit"
    done
}

# show_vitals DIRECTORY...
show_vitals() {
    section units
    for unit in $(own_units); do echo "$unit $(systemctl is-active "$unit" || :)"; done
    section disks
    for directory; do df -Pk "$directory" 2>/dev/null | sed 1d; done
    section inodes
    for directory; do df -Pi "$directory" 2>/dev/null | sed 1d; done
}

show_facts() {
    try uname -a
    try cat /etc/os-release /proc/uptime /proc/loadavg
    try date -u
    try grep -E '^(Mem|Swap)' /proc/meminfo
    try df -Ph -x tmpfs -x overlay
    try ip -brief address
    try ip route
    try cat /etc/hosts /etc/resolv.conf
    try systemctl --failed --no-pager --no-legend
}

show_journals() {
    for unit in $(own_units); do
        try journalctl --no-pager --quiet --output short-iso --lines 200 --unit "$unit"
    done
    try journalctl --no-pager --quiet --output short-iso --lines 50 --dmesg --priority warning
}

# These are read from the disk, since they matter most when the API is down.
show_control_plane_logs() {
    for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
        log=
        for file in /var/log/pods/kube-system_"$name"-*/"$name"/*.log; do
            if [ -f "$file" ] && { [ -z "$log" ] || [ -n "$(find "$file" -newer "$log")" ]; }; then log=$file; fi
        done
        [ -z "$log" ] || try tail -n 100 "$log"
    done
}

ask() {
    kube --request-timeout 30s "$@"
}

show_objects() {
    for kinds in nodes pods deployments,statefulsets,daemonsets,jobs services,ingresses \
        persistentvolumes,storageclasses persistentvolumeclaims poddisruptionbudgets; do
        try ask get "$kinds" --all-namespaces --output wide
    done
}

show_events() {
    try ask get events --all-namespaces --sort-by .metadata.creationTimestamp | tail -n 1000
}

print_json() {
    ask get "$@" --all-namespaces --output json
}

# show_pod_log NAMESPACE POD CONTAINER PREVIOUS. The kubelet removes the previous log when the
# container crashes again, and the latest one then has the cause.
show_pod_log() {
    [ "$4" = false ] || try ask logs --namespace "$1" "$2" --container "$3" --previous --tail 100
    try ask logs --namespace "$1" "$2" --container "$3" --tail 100
}
