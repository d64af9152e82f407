# shellcheck shell=sh
# Removes caulk's folders from the data root. Others may have put files in them, so only the names
# that caulk gives are removed, and a folder goes only if that empties it.

is_empty() {
    for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if exists "$entry" && [ "${entry##*/}" != lost+found ]; then return 1; fi
    done
}

remove_if_empty() {
    [ ! -d "$1" ] || rmdir "$1" 2>/dev/null || is_empty "$1" ||
        printf '%s stays, since it holds something that caulk did not make\n' "$1" >&2
}

remove_image() {
    [ -d "$1" ] || return 0
    discard "$1/seal" "$1/seal.new" "$1/work" "$1/aside" "$1/pristine" "$1/incoming" "$1/journal" \
        "$1/journal.old" "$1/manifest.new" "$1/manifest.next" "$1/placed.new"
    # While a mount point or a saved file stays, these tell a later run that the folder is caulk's.
    exists "$1/work" || exists "$1/pristine" || exists "$1/saved" || rm -f "$1/manifest" "$1/placed"
    rm -f "$1"/unflushed.*
    remove_if_empty "$1"
}

# keep_only FOLDER NAMES. NAMES has a space on each side of every name.
keep_only() {
    for named in "$1"/*; do
        name=${named##*/}
        case $name in *[!0-9a-f]*) continue ;; esac
        case $2 in *" $name "*) continue ;; esac
        if [ ${#name} = 64 ] && [ -f "$named" ]; then rm -f "$named"; fi
        if [ ${#name} = 12 ]; then remove_image "$named"; fi
    done
}

remove_replica() {
    [ -d "$1" ] || return 0
    discard "$1/stamp" "$1/record.json" "$1/credentials.yaml" "$1/known_hosts" "$1/incoming"
    for run in "$1"/runs/*.jsonl; do
        case ${run##*/} in *[!0-9]*.jsonl) ;; *) rm -f "$run" ;; esac
    done
    keep_only "$1/files" ""
    keep_only "$1/images" ""
    remove_image "$1/store"
    rmdir "$1/runs" "$1/files" "$1/images" 2>/dev/null || :
    remove_if_empty "$1"
}

remove_lease() {
    [ -d "$1" ] || return 0
    rm -f "$1/holder" "$1/renewed"
    for link in "$1"/run.* "$1"/revision.* "$1"/shell.* "$1"/free.* "$1"/[0-9]*; do
        if [ -L "$link" ]; then rm -f "$link"; fi
    done
    remove_if_empty "$1"
}

remove_kubernetes() {
    [ -d "$1" ] || return 0
    for name in caulk registry outbox; do remove_image "$1/$name"; done
    for name in kubeadm.yaml balancer.json start-balancer start-registry write-hosts etcd-data \
        first-pki.path registry.password registry.crt registry.key registry.running \
        add-login registry.logins registry.logins.running keepalived.sh start-vip rebooted take-snapshot; do
        discard "$1/$name" "$1/$name.caulk-new"
    done
    discard "$1/pki" "$1/first-pki" "$1/first-pki.new" "$1/first-manifests" "$1/first-cni" \
        "$1"/.caulk-write.* "$1"/snapshots/[0-9]*Z-before-*.db "$1"/snapshots/[0-9]*Z-timed.db \
        "$1"/snapshots/*.caulk-new
    rmdir "$1/snapshots" 2>/dev/null || :
    remove_if_empty "$1"
}

