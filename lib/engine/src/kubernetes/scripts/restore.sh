# shellcheck shell=sh disable=SC2154 # $manifests and $parked are set in control_plane.sh.
# Each function can follow a restore that was cut off anywhere.

pods="kube-controller-manager kube-scheduler kube-apiserver etcd"

# Lies in the data folder, which may be a disk of its own, so that the swap is a rename.
find_staging() {
    data=$(etcd_flag data-dir)
    [ -n "$data" ] || fail "etcd's manifest names no --data-dir"
    staging=$data/caulk-restore
}

describe_member() {
    find_staging
    systemctl is-active --quiet kubelet || fail "the kubelet is not running, and it starts etcd"
    section name
    etcd_flag name
    section peer
    etcd_flag initial-advertise-peer-urls
    section authority
    cat /etc/kubernetes/pki/ca.crt
    section etcd-status
    (own_etcdctl endpoint status --write-out json) 2>/dev/null || :
}

# Prints where the snapshot is to be put.
make_staging() {
    find_staging
    discard "$staging"
    (umask 077 && mkdir -p "$staging")
    echo "$staging/snapshot.db"
}

drop_staging() {
    find_staging
    discard "$staging"
}

# A runtime may hold the image under the name of the registry that it really came from.
find_image() {
    wanted=$(sed -n 's/^ *image: *//p' "$(etcd_manifest)" | tr -d "\"'")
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

etcdutl() {
    if [ "$runtime" = ctr ]; then
        runs=$((${runs:-0} + 1))
        ctr --namespace k8s.io run --rm --net-host \
            --mount "type=bind,src=$staging,dst=/restore,options=rbind:rw" \
            "$image" "caulk-restore-$$-$runs" etcdutl "$@"
    else
        $runtime run --rm --network none --security-opt label=disable --volume "$staging:/restore" \
            --entrypoint etcdutl "$image" "$@"
    fi
}

# unpack NAME PEER CLUSTER TOKEN REVISION. REVISION is the latest that any client may have seen.
unpack() {
    find_staging
    find_image
    seen=$5
    set -- --name "$1" --initial-advertise-peer-urls "$2" --initial-cluster "$3" \
        --initial-cluster-token "$4" --data-dir /restore/data
    usage=$(etcdutl snapshot restore --help)
    case $usage in *--bump-revision*)
        summary=$(etcdutl snapshot status /restore/snapshot.db --write-out json)
        saved=$(echo "$summary" | sed -n 's/.*"revision": *\([0-9]*\).*/\1/p')
        # A client that holds a later revision than etcd's would keep its cache, and miss changes.
        set -- "$@" --mark-compacted --bump-revision $((1000000000 + (seen > saved ? seen - saved : 0)))
        ;;
    esac
    etcdutl snapshot restore /restore/snapshot.db "$@" >&2
    [ -d "$staging/data/member" ] || fail "etcdutl left no data in $staging/data"
    rm "$staging/snapshot.db"
    sync
}

# The kubelet may start a Pod once more before it sees that the manifest has gone.
stop_control_plane() {
    mkdir -p "$parked"
    for pod in $pods; do
        if [ -f "$manifests/$pod.yaml" ]; then mv -f "$manifests/$pod.yaml" "$parked/"; fi
    done
    quiet=0 rounds=0
    while [ $quiet -lt 3 ]; do
        quiet=$((quiet + 1)) rounds=$((rounds + 1))
        [ $rounds -le 60 ] || fail "the control plane keeps starting, though $manifests lacks it"
        sleep 1
        for pod in $pods; do
            if [ -n "$(static_pids "$pod")" ]; then
                restart_static_pod "$pod"
                quiet=0
            fi
        done
    done
}

# swap_data STAMP. Prints where the old data is kept, if there was any.
swap_data() {
    find_staging
    [ -d "$staging/data/member" ] || fail "$staging has lost the restored data"
    if [ -e "$data/member" ]; then
        mv "$data/member" "$data/member-before-$1"
        echo "$data/member-before-$1"
    fi
    mv "$staging/data/member" "$data/member"
    discard "$staging"
    sync
}

start_control_plane() {
    # A new kubelet holds no delay against Pods that kept failing.
    systemctl restart kubelet
    mv -f "$parked"/*.yaml "$manifests/"
    rmdir "$parked"
    wait_for_api
}

restart_kubelet() {
    systemctl restart kubelet
}
