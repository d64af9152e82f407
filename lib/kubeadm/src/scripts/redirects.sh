# shellcheck shell=sh
# etcd changes a member's address only while it has a quorum, and it has none once most members have
# moved. So for a while, each master's kernel leads the old addresses to the new ones. No packet
# leaves for an old address, which may now be somebody else's.

redirects=CAULK-READDRESS
# Marks caulk's routes. No routing daemon has this number.
route_protocol=202

# add_redirects IPTABLES OWN [OLD NEW_PEER]... NEW_PEER is an address with etcd's port.
add_redirects() {
    tables=$1 own=$2
    shift 2
    remove_redirects
    device=$(ip -oneline address show to "$own" | { read -r _ name _ && echo "$name"; }) ||
        fail "no interface has $own"
    "$tables" --wait -t nat -N "$redirects"
    "$tables" --wait -t nat -I OUTPUT -j "$redirects"
    while [ $# -gt 0 ]; do
        "$tables" --wait -t nat -A "$redirects" -d "$1" -p tcp --dport "${2##*:}" -j DNAT --to-destination "$2"
        # The kernel looks for a route first, and takes the source address from it, which etcd checks.
        ip route get "$1" 2>/dev/null | grep -qF " src $own " ||
            ip route add "$1" dev "$device" src "$own" proto "$route_protocol"
        shift 2
    done
}

remove_redirects() {
    for family in -4 -6; do ip "$family" route flush proto "$route_protocol" 2>/dev/null || :; done
    for program in iptables ip6tables; do
        "$program" --wait -t nat -S "$redirects" >/dev/null 2>&1 || continue
        while "$program" --wait -t nat -D OUTPUT -j "$redirects" 2>/dev/null; do :; done
        "$program" --wait -t nat -F "$redirects"
        "$program" --wait -t nat -X "$redirects"
    done
}
