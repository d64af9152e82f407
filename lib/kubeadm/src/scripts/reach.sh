# shellcheck shell=sh
# Tries the ways between hosts before anything serves on them.

# stand_in ADDRESS:PORT... Listens there for a minute at most, and prints the process that does.
# Without a listener, a firewall that rejects could not be told from a port that is free.
stand_in() {
    command -v systemd-socket-activate >/dev/null || return 0
    for socket; do
        last=${socket##*:}
        shift
        set -- "$@" --listen "$socket"
    done
    timeout 60 systemd-socket-activate --accept "$@" true </dev/null >/dev/null 2>&1 3>&- 4>&- &
    if (wait_for 5 "the stand-in" is_listening "$last") 2>/dev/null; then echo $!; else kill $! 2>/dev/null || :; fi
}

dismiss_stand_in() {
    kill "$1" 2>/dev/null || :
    (wait_for 5 "the stand-in to end" test ! -d "/proc/$1") 2>/dev/null || :
}

# knock PROTOCOL/ADDRESS/PORT. A datagram gets an answer only as the refusal of a free port.
knock() {
    # shellcheck disable=SC2016 # bash expands it.
    said=$(LC_ALL=C timeout 4 bash -c 'exec 7<>"/dev/$0" || exit
        case $0 in udp*) for _ in 1 2 3; do echo >&7 || exit; read -rt 1 <&7 || (($? > 128)) || exit; done; exit 1 ;; esac' "$1" 2>&1) &&
        said=accepted
    case $said in
    accepted) echo "$1 accepted" ;;
    *refused*) echo "$1 refused" ;;
    *) echo "$1 silent" ;;
    esac
}

knock_on_all() {
    command -v bash >/dev/null || return 0
    started=0
    for target; do
        knock "$target" &
        [ $(((started += 1) % 100)) != 0 ] || wait
    done
    wait
}
