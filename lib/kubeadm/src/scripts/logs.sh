# shellcheck shell=sh

# Prints the last lines of stdin that are warnings or errors.
complaints() {
    grep -v -e ' level=info ' -e '\]: I[0-9]\{4\} ' | tail -n 8 | cut -c-400
}

# show_unit_logs UNIT...
show_unit_logs() {
    for unit; do
        lines=$(journalctl --quiet --no-pager --since -5min --unit "$unit" 2>/dev/null | complaints)
        [ -z "$lines" ] || printf -- '--- journalctl --unit %s\n%s\n' "$unit" "$lines"
    done
}

# Prints the end of the latest log of each static Pod that does not run.
show_static_pod_logs() {
    for manifest in "$MANIFESTS"/*.yaml; do
        name=${manifest##*/}
        name=${name%.yaml}
        if is_running "$name"; then continue; fi
        log=
        for file in /var/log/pods/kube-system_"$name"-*/"$name"/*.log; do
            [ ! -f "$file" ] || log=$file
        done
        [ -z "$log" ] || { printf -- '--- %s\n' "$log" && tail -n 8 "$log" | cut -c-400; }
    done
}
