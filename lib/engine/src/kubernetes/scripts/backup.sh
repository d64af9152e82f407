# shellcheck shell=sh

# The data folder is the one place that the Pod and the host share for writing.
print_snapshot() {
    snapshot=$(etcd_flag data-dir)/caulk-backup-$$.db
    trap 'rm -f "$snapshot" "$snapshot.part"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
    own_etcdctl snapshot save "$snapshot" >&2
    cat "$snapshot"
}

print_pki() {
    tar -chf - -C /etc/kubernetes pki
}
