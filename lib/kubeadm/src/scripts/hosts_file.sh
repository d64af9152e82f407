# shellcheck shell=sh

# set_hosts MARK ENTRY... Replaces the lines of /etc/hosts that end in MARK. The new ones go first,
# since the first match wins.
set_hosts() (
    mark=$1
    shift
    hosts=$(readlink -f /etc/hosts) && others=$(sed "/ $mark\$/d" "$hosts") || exit
    text=$(for entry; do printf '%s %s\n' "$entry" "$mark"; done && printf %s "$others")
    [ "$text" != "$(cat "$hosts")" ] || exit 0
    new=$hosts.caulk-new
    trap 'rm -f "$new"' EXIT
    if printf '%s\n' "$text" 2>/dev/null >"$new"; then
        replace_file "$new" "$hosts" && exit
    else
        # The file may be mounted in a folder that is read-only.
        rm -f "$new" 2>/dev/null || :
        new=$(mktemp) && printf '%s\n' "$text" >"$new" && overwrite_file "$new" "$hosts" && exit
    fi
    echo "/etc/hosts could not be written; see whether its disk is full" >&2
    exit 1
)

