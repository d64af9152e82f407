# shellcheck shell=sh
# Local PersistentVolumes. Nothing here removes a volume's data.

is_empty() {
    [ -z "$(ls -A "$1" 2>/dev/null)" ]
}

# Prints the place, if /etc/fstab has a disk for one above this path and none is mounted there.
missing_mount() {
    sed -n 's/^[[:space:]]*[^#[:space:]][^[:space:]]*[[:space:]]*\(\/[^[:space:]]*\).*/\1/p' /etc/fstab 2>/dev/null |
        while read -r point; do
            point=$(printf '%s' "${point%/}" | sed 's/\\/\\0/g')
            case $1/ in "$(printf %b "$point")"/*) ;; *) continue ;; esac
            [ -z "$point" ] || mount_points | grep -qxF "$point" || printf '%b\n' "$point"
        done
}

# show_volumes DIRECTORY... Prints a section for each, which is named by its position.
show_volumes() {
    position=0
    for directory; do
        section "volume-$position"
        position=$((position + 1)) nearest=$directory
        until [ -e "$nearest/" ]; do
            if [ -e "$nearest" ] || [ -L "$nearest" ]; then echo "obstacle $nearest"; fi
            nearest=${nearest%/*}
        done
        resolved=$(cd -P "$nearest/" && pwd)
        resolved=${resolved%/}${directory#"$nearest"}
        printf 'resolved %s\n' "$resolved"
        missing_mount "$resolved" | sed 's/^/unmounted /'
        echo "blocks $(stat -f -c '%b %S' "$nearest/")"
        is_empty "$directory" || echo "used yes"
        [ ! -f "$directory.claim" ] || printf 'claim %s\n' "$(head -n 1 "$directory.claim")"
    done
}

show_persistent_volumes() {
    kube --request-timeout 20s get persistentvolumes --output json
}

# prepare_volumes DIRECTORY... A Pod may run as any user. Only root can enter the directory above.
prepare_volumes() {
    for directory; do
        mkdir -p "${directory%/*/*}"
        [ -d "${directory%/*}" ] || mkdir -m 700 "${directory%/*}"
        [ -d "$directory" ] || mkdir -m 777 "$directory"
        if is_empty "$directory"; then rm -f "$directory.claim"; fi
    done
}

# note_claims DIRECTORY CLAIM [DIRECTORY CLAIM]... A broken disk must not keep its host in the cluster.
note_claims() {
    while [ $# -gt 0 ]; do
        [ ! -d "$1" ] || printf '%s\n' "$2" | put 600 "$1.claim" ||
            echo "$1 holds the data of $2, which could not be noted there" >&2
        shift 2
    done
}

# create_storage_class NAME MANIFEST. Of two default classes the newer counts, so another's stays so.
create_storage_class() {
    ! kube get "storageclass/$1" >/dev/null 2>&1 || return 0
    defaults=$(kube get storageclasses --output \
        'jsonpath={.items[*].metadata.annotations.storageclass\.kubernetes\.io/is-default-class}')
    is_default=true
    case $defaults in *true*) is_default=false ;; esac
    [ $is_default = true ] || echo "the cluster has a default StorageClass, so a claim must name $1" >&2
    printf '%s\n' "$2" | sed "s/IS_DEFAULT/$is_default/" | kube create --validate=false --filename -
}

# create_volumes MANIFEST. One that exists may be bound, and is left as it is.
create_volumes() {
    said=$(printf '%s\n' "$1" | kube create --validate=false --filename - 2>&1) ||
        ! printf '%s\n' "$said" | grep -qv -e '(AlreadyExists)' -e ' created$' || fail "$said"
    printf '%s\n' "$said" | grep ' created$' || :
}

# resize_volume NAME SIZE
resize_volume() {
    kube patch "persistentvolume/$1" --type merge --patch "{\"spec\": {\"capacity\": {\"storage\": \"$2\"}}}"
}

# reserve_volumes NAME... With no UID, the reference fits the next claim of that name, and no other.
reserve_volumes() {
    for name; do
        phase=$(kube get "persistentvolume/$name" --ignore-not-found --output 'jsonpath={.status.phase}')
        [ "$phase" != Released ] || kube patch "persistentvolume/$name" --type merge \
            --patch '{"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}'
    done
}

withdraw_volumes() {
    kube delete persistentvolumes --ignore-not-found --wait=false "$@"
}
