# shellcheck shell=sh
# Takes snapshots of etcd on a timer, within a bound on their number and on the disk.

snapshot_unit=/etc/systemd/system/caulk-snapshot

# Prints the timer's own snapshots, oldest first. Those from before an upgrade are not among them.
timed_snapshots() {
    for timed in "$CAULK_STATE"/snapshots/[0-9]*Z-timed.db; do
        [ ! -f "$timed" ] || echo "${timed##*/}"
    done
}

# drop_oldest_until COMMAND... The latest always stays. It fails if the command never succeeds.
drop_oldest_until() {
    until "$@"; do
        [ "$(timed_snapshots | wc -l)" -gt 1 ] || return 1
        rm "$CAULK_STATE/snapshots/$(timed_snapshots | sed -n 1p)" || exit
    done
}

# has_room DIRECTORY BYTES. The kubelet evicts Pods once less than a tenth of its disk is free.
has_room() {
    df -Pk "$1" | { read -r _ && read -r _ _ used free _ && [ $(((free - $2 / 1024) * 10)) -ge $((used + free)) ]; }
}

# are_within COUNT BYTES
are_within() {
    total=0
    for name in $(timed_snapshots); do total=$((total + $(stat -c %s "$CAULK_STATE/snapshots/$name"))); done
    [ "$(timed_snapshots | wc -l)" -le "$1" ] && [ "$total" -le "$2" ]
}

# take_timed_snapshot COUNT BYTES
take_timed_snapshot() {
    # A member without a quorum would replace good snapshots with copies of one old state.
    await_own_etcd
    data=$(etcd_flag data-dir)
    size=$(etcdctl endpoint status --write-out fields | sed -n 's/^"DBSize" : //p')
    [ "${size:?etcd does not tell its size}" -le "$2" ] ||
        fail "etcd has $((size / 1048576)) MiB, which is more than spec.etcdSnapshots.maxSize; raise that"
    (umask 077 && mkdir -p "$CAULK_STATE/snapshots")
    { drop_oldest_until has_room "$CAULK_STATE/snapshots" "$size" && has_room "$data" "$size"; } ||
        fail "a snapshot would leave less than a tenth of the disk free; make room for $CAULK_STATE/snapshots and $data"
    save_snapshot timed
    drop_oldest_until are_within "$1" "$2" || :
}

# start_snapshots SECONDS. The first one is taken now, which shows that the unit works.
# shellcheck disable=SC2154 # services.sh sets the variables.
start_snapshots() {
    put 644 "$snapshot_unit.service" <<END
$written_by
[Unit]
Description=Snapshot of etcd

[Service]
Type=oneshot
ExecStart=/bin/sh $programs/state/take-snapshot
Nice=10
END
    put 644 "$snapshot_unit.timer" <<END
$written_by
[Unit]
Description=Regular snapshots of etcd

[Timer]
OnActiveSec=$(($1 < 900 ? $1 : 900))
OnUnitActiveSec=$1

[Install]
WantedBy=timers.target
END
    systemctl daemon-reload
    systemctl --quiet enable caulk-snapshot.timer
    systemctl restart caulk-snapshot.timer
    systemctl --quiet start caulk-snapshot.service ||
        fail "$(journalctl --quiet --no-pager --output cat --lines 10 --unit caulk-snapshot.service)"
}

# The snapshots that were taken stay.
stop_snapshots() {
    [ -e "$snapshot_unit.service" ] || return 0
    [ ! -e "$snapshot_unit.timer" ] || systemctl --quiet disable --now caulk-snapshot.timer
    systemctl stop caulk-snapshot.service
    systemctl reset-failed caulk-snapshot.service 2>/dev/null || :
    rm -f "$snapshot_unit.timer" "$snapshot_unit.service"
    systemctl daemon-reload
}
