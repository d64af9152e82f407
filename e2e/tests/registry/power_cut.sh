#!/usr/bin/env bash
# power_cut.sh CAULK. Run in a network namespace of its own, where it makes a second machine whose
# power it cuts: nothing comes from there any more, not even the end of a connection.
set -euo pipefail
caulk=$1
trap 'jobs -p | xargs -r kill' EXIT

logged() {
    for _ in $(seq 300); do
        if grep -qs "$2" "$1"; then return; fi
        sleep 0.1
    done
    echo "$1 never said $2" >&2
    exit 1
}

unshare --net "$caulk" registry serve --read-only --address 0.0.0.0 --port 5001 far >far.log 2>&1 &
far=$!
"$caulk" registry serve --read-only --address 0.0.0.0 --port 5002 near >near.log 2>&1 &
logged far.log :5001
logged near.log :5002
ip link set lo up
ip link add near type veth peer name far netns "$far"
ip address add 192.0.2.1/24 dev near
ip link set near up
nsenter --target "$far" --net sh -c 'ip address add 192.0.2.2/24 dev far && ip link set far up'

echo '{"version": 1, "listeners": [
    {"listen": "127.0.0.1:5000", "backends": ["192.0.2.2:5001", "127.0.0.1:5002"], "check": "tcp"}
]}' >balancer.json
"$caulk" node balance balancer.json 2>balancer.log &
logged balancer.log '192.0.2.2:5001 is up'

ask() { printf 'GET /v2/%s/tags/list HTTP/1.1\r\nHost: hub\r\n\r\n' "$1"; }

exec 3<>/dev/tcp/127.0.0.1/5000 4<>/dev/tcp/127.0.0.1/5000
ask idle >&3
ask busy >&4
logged far.log idle
logged far.log busy

nsenter --target "$far" --net ip address flush dev far
SECONDS=0
ask unanswered >&4
timeout 60 cat <&3 >/dev/null
echo "the idle connection ended after $SECONDS s"
timeout 60 cat <&4 >/dev/null
echo "the busy connection ended after $SECONDS s"
exec 3<>/dev/tcp/127.0.0.1/5000
ask again >&3
logged near.log again
