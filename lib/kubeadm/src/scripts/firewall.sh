# shellcheck shell=sh
# Adds rules to a host's firewall, and lists them so that no other is ever removed. Nothing is
# reloaded, since that would drop the rules that others have made for the time being.

# A rule of firewalld is a source, which goes into the zone `trusted`.
firewalld_rules() {
    { firewall-cmd --get-active-zones && firewall-cmd --permanent --list-all-zones; } |
        sed -n 's/^ *sources: *//p' | tr ' ' '\n'
}

# firewalld_change add|remove SOURCE...
firewalld_change() {
    verb=$1
    shift
    for source; do
        shift
        set -- "$@" "--$verb-source=$source"
    done
    if firewall-cmd --state >/dev/null 2>&1; then
        quietly firewall-cmd --zone=trusted "$@"
        quietly firewall-cmd --permanent --zone=trusted "$@"
    else
        quietly firewall-offline-cmd --zone=trusted "$@"
    fi
}

# A rule of ufw is the words that add it.
ufw_rules() {
    ufw show added | sed -n "s/ comment '.*//; s/^ufw //p"
}

# ufw_change add|remove RULE...
# shellcheck disable=SC2086 # A rule is words.
ufw_change() {
    verb=$1
    shift
    present=$(ufw_rules)
    for rule; do
        case $verb:$rule in
        add:*) holds_line "$present" "$rule" || quietly ufw $rule comment caulk ;;
        remove:route*) quietly ufw route delete ${rule#route } ;;
        *) quietly ufw delete $rule ;;
        esac
    done
}

holds_line() {
    case "
$1
" in *"
$2
"*) ;; *) return 1 ;; esac
}

# change_rules FIREWALL add|remove LINES
change_rules() {
    [ -n "$3" ] || return 0
    changer=$1_change verb=$2 lines=$3
    set --
    while read -r line; do set -- "$@" "$line"; done <<END
$lines
END
    "$changer" "$verb" "$@"
}

# set_rules FIREWALL RULE... A rule that the host has already stays the host's.
set_rules() {
    firewall=$1 list=$CAULK_STATE/firewall.$1
    shift
    command -v "$firewall" >/dev/null || return 0
    # This may be a node's first step, and the folder is to hold keys.
    (umask 077 && mkdir -p "$CAULK_STATE")
    before=$(cat "$list" 2>/dev/null) || :
    others=$([ $# = 0 ] || "${firewall}_rules" 2>/dev/null) || :
    ours=$(for rule; do
        if holds_line "$before" "$rule" || ! holds_line "$others" "$rule"; then echo "$rule"; fi
    done)
    stale=$(echo "$before" | while read -r rule; do holds_line "$ours" "$rule" || echo "$rule"; done)
    printf '%s\n' "$ours" "$stale" | sed '/^$/d' | put 600 "$list"
    change_rules "$firewall" add "$ours"
    change_rules "$firewall" remove "$stale"
    if [ -n "$ours" ]; then echo "$ours" | put 600 "$list"; else rm "$list"; fi
}
