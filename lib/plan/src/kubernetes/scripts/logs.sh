# shellcheck shell=sh

# show_logs UNIT...
show_logs() {
    for unit; do
        lines=$(journalctl --quiet --no-pager --since -10min --lines 12 --unit "$unit" 2>/dev/null) || continue
        [ -z "$lines" ] || printf -- '--- journalctl --unit %s\n%s\n' "$unit" "$lines" | cut -c-400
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
