# shellcheck shell=sh

# set_hosts MARK ENTRY... Replaces the lines of /etc/hosts that end in MARK. The new ones go first,
# since the first match wins.
set_hosts() (
    mark=$1
    shift
    if [ ! -e /etc/hosts ]; then
        [ $# != 0 ] || exit 0
        (umask 022 && : >/etc/hosts) || exit
    fi
    # At each boot, cloud-init writes the file anew from the template that its header names.
    template=$(sed -n 's|^#.* \(/etc/cloud/templates/hosts[a-z.]*tmpl\).*|\1|p' /etc/hosts | head -n 1)
    if [ -f "$template" ]; then set_template_hosts "$template" "$mark" "$@" || exit; fi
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

# set_template_hosts TEMPLATE MARK ENTRY... The first line must stay first, since it names the language.
set_template_hosts() (
    template=$1 mark=$2
    shift 2
    text=$(sed 1q "$template" && for entry; do printf '%s %s\n' "$entry" "$mark"; done &&
        sed "1d; / $mark\$/d" "$template") || exit
    [ "$text" != "$(cat "$template")" ] || exit 0
    trap 'rm -f "$template.caulk-new"' EXIT
    printf '%s\n' "$text" >"$template.caulk-new" && replace_file "$template.caulk-new" "$template"
)

