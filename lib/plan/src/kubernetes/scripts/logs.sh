# shellcheck shell=sh

# The last lines of stdin that are more than news.
complaints() {
    grep -v -e ' level=info ' -e '\]: I[0-9]\{4\} ' | tail -n 8 | cut -c-400
}

# show_logs UNIT...
show_logs() {
    for unit; do
        lines=$(journalctl --quiet --no-pager --since -5min --unit "$unit" 2>/dev/null | complaints)
        [ -z "$lines" ] || printf -- '--- journalctl --unit %s\n%s\n' "$unit" "$lines"
    done
    case " $* " in *" kubelet "*) ;; *) return 0 ;; esac
    for manifest in /etc/kubernetes/manifests/*.yaml; do
        name=${manifest##*/}
        name=${name%.yaml}
        is_stopped "$name" || continue
        log=
        for file in /var/log/pods/kube-system_"$name"-*/"$name"/*.log; do
            [ ! -f "$file" ] || log=$file
        done
        [ -z "$log" ] || { printf -- '--- %s\n' "$log" && tail -n 8 "$log" | cut -c-400; }
    done
}
