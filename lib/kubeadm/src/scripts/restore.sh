# shellcheck shell=sh
# Each function can be run again after it was cut off at any point. The new data is staged in
# DATA/caulk-restore, since etcd may have a disk of its own, and the swap must be a rename.

pods="kube-controller-manager kube-scheduler kube-apiserver etcd"

# find_image NAME. A runtime may hold it under the name of the registry that it really came from.
find_image() {
    wanted=$1
    for runtime in ctr docker podman; do
        case $runtime in
        ctr) held=$(ctr --namespace k8s.io images list --quiet) ;;
        *) held=$($runtime images --format '{{.Repository}}:{{.Tag}}') ;;
        esac 2>/dev/null || continue
        image=$(echo "$held" | grep -Fx "$wanted") && return
        for image in $held; do
            [ "${image##*/}" != "${wanted##*/}" ] || return 0
        done
    done
    fail "neither ctr, docker nor podman has the image $wanted"
}

# in_image PROGRAM ARGUMENT... It finds the staging directory at /restore.
in_image() {
    if [ "$runtime" = ctr ]; then
        runs=$((${runs:-0} + 1))
        ctr --namespace k8s.io run --rm --net-host \
            --mount "type=bind,src=$staging,dst=/restore,options=rbind:rw" \
            "$image" "caulk-restore-$$-$runs" "$@"
    else
        program=$1
        shift
        $runtime run --rm --network none --security-opt label=disable --volume "$staging:/restore" \
            --entrypoint "$program" "$image" "$@"
    fi
}

# Sets `restorer`, its `usage`, and `seen_as`, which is where it finds the staging directory.
# Kubernetes' etcd images before 3.6.5 have no etcdutl, and from 3.6 on etcdctl cannot restore.
find_restorer() {
    seen_as=/restore said=
    for restorer in "in_image etcdutl" "in_image etcdctl" etcdutl; do
        [ "$restorer" != etcdutl ] || seen_as=$staging
        runs=$((${runs:-0} + 1))
        usage=$($restorer snapshot restore --help 2>&1) || said="$said
$usage"
        case $usage in *--initial-cluster-token*) return ;; esac
    done
    fail "$image cannot restore a snapshot: put an etcdutl of its minor version in /usr/local/bin$said"
}

# unpack_snapshot SNAPSHOT DATA STAMP REVISION FLAG...
unpack_snapshot() {
    staging=$2/caulk-restore stamp=$3 seen=$4
    discard "$staging"
    trap '[ -f "$staging/stamp" ] || discard "$staging"' EXIT
    (umask 077 && mkdir -p "$staging" && cp "$1" "$staging/snapshot.db")
    shift 4
    find_restorer
    case $usage in *--bump-revision*)
        summary=$($restorer snapshot status "$seen_as/snapshot.db" --write-out json 2>&1) || fail "$summary"
        saved=$(echo "$summary" | sed -n 's/.*"revision": *\([0-9]*\).*/\1/p')
        # A client that holds a later revision than etcd's would keep its cache, and miss changes.
        set -- "$@" --mark-compacted --bump-revision $((1000000000 + (seen > saved ? seen - saved : 0)))
        ;;
    esac
    # shellcheck disable=SC2086 # It may be two words.
    quietly $restorer snapshot restore "$seen_as/snapshot.db" --data-dir "$seen_as/data" "$@"
    [ -d "$staging/data/member" ] || fail "${restorer#* } left no data in $staging/data"
    rm "$staging/snapshot.db"
    sync
    echo "$stamp" | put 600 "$staging/stamp"
}

# The kubelet may start a Pod once more before it sees that the manifest has gone.
stop_control_plane() {
    mkdir -p "$STOPPED_MANIFESTS"
    for pod in $pods; do
        if [ -f "$MANIFESTS/$pod.yaml" ]; then mv -f "$MANIFESTS/$pod.yaml" "$STOPPED_MANIFESTS/"; fi
    done
    sync
    quiet=0 rounds=0
    while [ $quiet -lt 3 ]; do
        quiet=$((quiet + 1)) rounds=$((rounds + 1))
        [ $rounds -le 60 ] || fail "the control plane keeps starting, though $MANIFESTS lacks it"
        sleep 1
        for pod in $pods; do
            if is_running "$pod"; then
                restart_static_pod "$pod"
                quiet=0
            fi
        done
    done
}

# replace_etcd_data DATA STAMP
replace_etcd_data() {
    staging=$1/caulk-restore
    [ "$(cat "$staging/stamp" 2>/dev/null)" = "$2" ] ||
        fail "$staging has lost the unpacked snapshot; give the restore again with --from-start"
    [ -d "$staging/data/member" ] || return 0
    if is_running etcd; then
        fail "etcd has been started again; give the restore again with --from-start"
    fi
    if [ -e "$1/member" ]; then
        mv "$1/member" "$1/member-before-$2"
        echo "the old data is kept in $1/member-before-$2"
    fi
    mv "$staging/data/member" "$1/member"
    sync
}

# start_control_plane DATA
start_control_plane() {
    discard "$1/caulk-restore"
    # A new kubelet does not hold back the Pods that kept failing.
    systemctl restart kubelet
    for pod in $pods; do
        if [ -f "$STOPPED_MANIFESTS/$pod.yaml" ]; then mv -f "$STOPPED_MANIFESTS/$pod.yaml" "$MANIFESTS/"; fi
    done
    [ ! -d "$STOPPED_MANIFESTS" ] || rmdir "$STOPPED_MANIFESTS"
    sync
}

register_node_again() {
    systemctl restart kubelet
}
