# shellcheck shell=sh
# The units name no path under dataRoot, which they could not quote. They go through a link.

programs=/usr/local/libexec/caulk
written_by='# Written by caulk.'

install_caulk() {
    mkdir -p "$programs"
    put 755 "$programs/caulk" <"$CAULK_STATE/caulk/pristine/caulk"
    ln -sfn "$CAULK_STATE" "$programs/state"
}

# write_unit NAME DESCRIPTION
write_unit() {
    put 644 "/etc/systemd/system/caulk-$1.service" <<END
$written_by
[Unit]
Description=$2
After=network.target cloud-init.service cloud-init-network.service
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh $programs/state/start-$1
Restart=always
RestartSec=1
LimitNOFILE=65536

[Install]
WantedBy=multi-user.target
END
    systemctl daemon-reload
    systemctl --quiet enable "caulk-$1"
}

is_free() {
    ! is_listening "$1"
}

# start_balancer PORT. One that runs already reads its settings again by itself.
start_balancer() {
    install_caulk
    sh "$CAULK_STATE/write-hosts"
    systemctl --quiet is-active caulk-balancer || {
        write_unit balancer "Balancer for the Kubernetes API and the cluster's registry"
        systemctl start caulk-balancer
    }
    wait_for 60 "the balancer to listen on port $1" is_listening "$1"
}

# start_registry PORT
start_registry() {
    cd "$CAULK_STATE" || exit
    settings=$(cat start-registry)${CAULK_REGISTRY_PASSWORD:-}${CAULK_REGISTRY_CA:-}
    if systemctl --quiet is-active caulk-registry && [ "$settings" = "$(cat registry.running 2>/dev/null)" ]; then
        return
    fi
    systemctl --quiet stop caulk-registry 2>/dev/null || :
    wait_for 20 "another program to give up port $1; spec.registry.localRegistry.port can name a free one" is_free "$1"
    printf '%s\n' "${CAULK_REGISTRY_PASSWORD:-}" | put 600 ./registry.password
    printf '%s\n' "${CAULK_REGISTRY_CERT:-}" | put 600 ./registry.crt
    printf '%s\n' "${CAULK_REGISTRY_KEY:-}" | put 600 ./registry.key
    write_unit registry "Registry of the cluster's container images"
    systemctl start caulk-registry
    wait_for 60 "the registry to listen on port $1" is_listening "$1"
    printf '%s\n' "$settings" | put 600 ./registry.running
}

stop_registry() {
    [ -e /etc/systemd/system/caulk-registry.service ] || return 0
    systemctl --quiet disable --now caulk-registry
    rm /etc/systemd/system/caulk-registry.service
}

# print_mirrors ROOT PREFIX SKIP_VERIFY URL...
print_mirrors() {
    root=$1 path=${2:+/v2$2} skip_verify=$3
    shift 3
    echo "$written_by"
    for url; do
        url=$url$path
        printf '[host."%s"]\n  capabilities = ["pull", "resolve"]\n' "$url"
        [ -z "$path" ] || echo '  override_path = true'
        [ -z "$skip_verify" ] || echo '  skip_verify = true'
        [ -z "${CAULK_REGISTRY_CA:-}" ] || printf '  ca = "%s/caulk-ca.crt"\n' "$root"
        # A token replaces this header only if its name is spelt so.
        [ -z "${CAULK_REGISTRY_AUTH:-}" ] ||
            printf '  [host."%s".header]\n    Authorization = "Basic %s"\n' "$url" "$CAULK_REGISTRY_AUTH"
    done
}

# use_registry ROOT AUTHORITY PREFIX SKIP_VERIFY URL... Makes the runtime ask these first for any image.
use_registry() {
    root=$1 authority=$2 prefix=$3
    shift 3
    if [ -n "${CAULK_REGISTRY_CA:-}" ]; then
        printf '%s\n' "$CAULK_REGISTRY_CA" | put 644 "$root/caulk-ca.crt"
        # docker looks only here.
        put 644 "$root/$authority/caulk-ca.crt" <"$root/caulk-ca.crt"
    fi
    # containerd before 1.7 has no _default, and must still find Kubernetes' own images.
    for name in _default registry.k8s.io k8s.gcr.io "$authority"; do
        file=$root/$name/hosts.toml
        # A name that starts with the registry's own has its prefix already.
        [ "$name" != "$authority" ] || prefix=
        if [ ! -e "$file" ] || grep -qxF "$written_by" "$file"; then
            print_mirrors "$root" "$prefix" "$@" | put 600 "$file"
        elif [ "$name" != "$authority" ]; then
            echo "$file is not caulk's, and stays; it does not lead to the cluster's registry" >&2
        fi
    done
}

# log_in_to_registry HOST... containerd 1 asks for a token only with a login in its own settings.
log_in_to_registry() {
    file=$CAULK_STATE/registry.logins
    logins=$(for host; do [ -z "${CAULK_REGISTRY_AUTH:-}" ] || echo "$host $CAULK_REGISTRY_AUTH"; done)
    [ "$logins" != "$(cat "$file.running" 2>/dev/null)" ] || return 0
    printf '%s' "${logins:+$logins
}" | put 600 "$file"
    put 644 /etc/systemd/system/containerd.service.d/caulk-login.conf <<END
$written_by
[Service]
ExecStartPre=-/bin/sh $programs/state/add-login $programs/state/registry.logins
END
    systemctl daemon-reload
    # Containers outlive this. On a new node the rootfs starts containerd later.
    if systemctl --quiet is-active containerd; then systemctl restart containerd; fi
    put 600 "$file.running" <"$file"
}

# fill_registry FOLDER DATA. Gives the rootfs' own registry what caulk has brought.
fill_registry() {
    mkdir -p "$2/"
    cp -alf "$1/docker" "$2/" 2>/dev/null || cp -af "$1/docker" "$2/"
}

# link_rootfs CLUSTER ROOTFS
link_rootfs() {
    link=/var/lib/sealos/data/$1/rootfs
    [ ! -e "$link" ] && [ ! -L "$link" ] || return 0
    mkdir -p "${link%/*}"
    ln -s "$2" "$link"
}

# sealos leaves this for the init-registry hook.
write_htpasswd() {
    printf '%s\n' "${CAULK_REGISTRY_HTPASSWD:-}" | put 600 etc/registry_htpasswd
}
