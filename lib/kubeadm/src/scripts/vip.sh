# shellcheck shell=sh

holds_address() {
    [ -n "$(ip -oneline address show to "$1")" ]
}

stop_vip() {
    [ -e /etc/systemd/system/caulk-vip.service ] || return 0
    systemctl --quiet disable --now caulk-vip
    rm /etc/systemd/system/caulk-vip.service
    systemctl daemon-reload
    discard /run/caulk-vip
}

# api_answers_at VIP PORT
api_answers_at() {
    kube --server "https://$1:$2" --request-timeout 3s get --raw /readyz
}

# runs_with VIP
runs_with() {
    systemctl --quiet is-active caulk-vip && [ ! -e /run/caulk-vip/joining ] && [ -s /run/caulk-vip/main.pid ] &&
        grep -qsF " $1/32" /run/caulk-vip/keepalived.conf
}

# join_holders VIP PORT. A master that does not hear the holder takes the address too, so that is tried.
join_holders() {
    stop_vip
    is_held=
    if api_answers_at "$@" >/dev/null 2>&1; then is_held=yes; fi
    # With this file its priority is no higher than the holder's.
    mkdir -p /run/caulk-vip && : >/run/caulk-vip/joining
    write_unit vip "keepalived, which holds the cluster's address on a live master"
    systemctl start caulk-vip
    if [ -n "$is_held" ] && sleep 6 && holds_address "$1"; then
        stop_vip
        fail "this master does not hear the one that holds $1; let VRRP (IP protocol 112) pass between them"
    fi
    rm /run/caulk-vip/joining
}

# start_vip VIP PORT. One that runs only learns its new peers, and so keeps the address.
start_vip() {
    command -v keepalived >/dev/null || fail "keepalived is missing; install it, or build the rootfs with it"
    if runs_with "$1"; then
        sh "$CAULK_STATE/start-vip" configure
        kill -HUP "$(cat /run/caulk-vip/main.pid)"
        sleep 1
    else
        join_holders "$@"
    fi
    wait_for 60 "the API at $1" api_answers_at "$@"
    quietly systemctl is-active caulk-vip
}

# Prints "taken" if a machine answers ARP for the address. An entry that is stale fails within 10 s.
show_neighbour() {
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        bash -c "echo >/dev/udp/$1/9" 2>/dev/null || :
        sleep 1
        grep -q "^$1  *0x1  *0x[26] " /proc/net/arp || return 0
    done
    echo taken
}
