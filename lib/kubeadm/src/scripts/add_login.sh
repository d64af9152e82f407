# shellcheck shell=sh
# Gives containerd's settings the logins in the file $1, which has a line `HOST AUTH` for each. A
# rootfs writes those settings anew, so this runs each time that containerd starts.
set -eu
umask 077

config=/etc/containerd/config.toml
mark='# Login added by caulk.'
[ -f "$config" ] || exit 0
if grep -q '^version *= *3' "$config"; then
    plugin=io.containerd.cri.v1.images
else
    plugin=io.containerd.grpc.v1.cri
fi
theirs=$(grep -vF "$mark" "$config") || :

wanted=$(
    printf '%s\n' "$theirs"
    while read -r host auth; do
        # A table that stands twice would keep containerd from starting.
        case $theirs in *".configs.\"$host\".auth"* | *".configs.'$host'.auth"*) continue ;; esac
        printf '[plugins."%s".registry.configs."%s".auth] %s\n' "$plugin" "$host" "$mark"
        printf 'auth = "%s" %s\n' "$auth" "$mark"
    done <"$1"
)
[ "$wanted" != "$(cat "$config")" ] || exit 0
printf '%s\n' "$wanted" >"$config.caulk-new"
sync "$config.caulk-new"
mv -f "$config.caulk-new" "$config"
