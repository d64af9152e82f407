# shellcheck shell=sh
# What the unit caulk-vip runs, and what its keepalived asks.
#
#   keepalived.sh run VIP ADDRESS PORT    ADDRESS is this master's own, and PORT its API server's
#   keepalived.sh api ADDRESS PORT        succeeds if that server is ready
#   keepalived.sh ingress                 succeeds if something takes HTTPS here
set -eu
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
run=/run/caulk-vip
self="/bin/sh /usr/local/libexec/caulk/state/keepalived.sh"

# All masters have one priority, so the address stays where it is until a check fails there. A check
# only lowers the priority, so ingress keeps its address while etcd has no quorum.
#
# The group is the one for experiments, where no router of the site's takes these for its peers.
write_settings() {
    router=${1##*.}
    interface=$(ip -oneline address show to "$2" | cut -d ' ' -f 2)
    [ -n "$interface" ] || { echo "no interface has $2" >&2 && exit 1; }
    cat >"$run/keepalived.conf" <<END
global_defs {
    script_user root
    enable_script_security
    vrrp_mcast_group4 224.0.0.254
    vrrp_garp_master_refresh 30
}
vrrp_script api {
    script "$self api $2 $3"
    interval 3
    timeout 5
    fall 2
    weight -50
}
vrrp_script ingress {
    script "$self ingress"
    interval 3
    weight -10
}
vrrp_instance caulk {
    state BACKUP
    interface $interface
    mcast_src_ip $2
    virtual_router_id $((router == 0 ? 255 : router))
    priority 100
    advert_int 1
    virtual_ipaddress {
        $1/32
    }
    track_script {
        api
        ingress
    }
}
END
}

case $1 in
    run)
        mkdir -p "$run"
        write_settings "$2" "$3" "$4"
        rm -f "$run"/*.pid
        exec keepalived --dont-fork --log-console --no-syslog --vrrp --use-file "$run/keepalived.conf" \
            --pid "$run/main.pid" --vrrp_pid "$run/vrrp.pid"
        ;;
    api)
        exec kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$2:$3" \
            --cache-dir "$run/cache" --request-timeout 3s get --raw /readyz
        ;;
    ingress)
        [ ! -e "$run/joining" ] && grep -qs ':01BB [0:]* 0A' /proc/net/tcp /proc/net/tcp6
        ;;
esac
