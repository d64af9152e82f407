# shellcheck shell=sh
# What the unit caulk-vip runs, and what its keepalived asks. ADDRESS is this master's own, each PEER
# is another's, and PORT is their API servers'.
#
#   keepalived.sh run VIP PORT ADDRESS PEER...
#   keepalived.sh configure VIP PORT ADDRESS PEER...    only writes the settings
#   keepalived.sh api PORT ADDRESS PEER...              fails if another master serves the API better
#   keepalived.sh ingress                               succeeds if something takes HTTPS here
set -eu
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
run=/run/caulk-vip
self="/bin/sh /usr/local/libexec/caulk/state/keepalived.sh"

# All masters have one priority, so the address stays where it is until a check fails there.
#
# Many networks drop multicast, so each master names its peers. One that has none falls back to
# multicast, and takes the group for experiments, in which it disturbs no router of the site's.
configure() {
    vip=$1 port=$2 own=$3 router=${1##*.}
    shift 3
    interface=$(ip -oneline address show to "$own" | cut -d ' ' -f 2)
    [ -n "$interface" ] || { echo "no interface has $own" >&2 && exit 1; }
    mkdir -p "$run"
    cat >"$run/keepalived.conf" <<END
global_defs {
    script_user root
    enable_script_security
    vrrp_mcast_group4 224.0.0.254
    vrrp_garp_master_refresh 30
}
vrrp_script api {
    script "$self api $port $own $*"
    interval 3
    timeout 20
    fall 2
}
vrrp_script ingress {
    script "$self ingress"
    interval 3
    weight -10
}
vrrp_instance caulk {
    state BACKUP
    interface $interface
    virtual_router_id $((router == 0 ? 255 : router))
    priority 100
    advert_int 1
    $([ $# = 0 ] || printf '%s\n' "unicast_src_ip $own" 'unicast_peer {' "$@" '}')
    virtual_ipaddress {
        $vip/32
    }
    track_script {
        api
        ingress
    }
}
END
}

is_ready() {
    kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$1:$port" \
        --cache-dir "$run/cache" --request-timeout 2s get --raw /readyz
}

# While no server is ready the address stays up for ingress. A master that was taken out of the
# cluster while it was down hears no holder, and this keeps it from taking the address too.
check_api() {
    port=$1
    if is_ready "$2"; then return; fi
    shift 2
    for peer; do
        if is_ready "$peer"; then return 1; fi
    done
}

command=$1
shift
case $command in
    run)
        configure "$@"
        rm -f "$run"/*.pid
        exec keepalived --dont-fork --log-console --no-syslog --vrrp --use-file "$run/keepalived.conf" \
            --pid "$run/main.pid" --vrrp_pid "$run/vrrp.pid"
        ;;
    configure) configure "$@" ;;
    api) check_api "$@" ;;
    ingress) [ ! -e "$run/joining" ] && grep -qs ':01BB [0:]* 0A' /proc/net/tcp /proc/net/tcp6 ;;
esac
