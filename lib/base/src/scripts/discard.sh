# shellcheck shell=sh disable=SC2030,SC2031 # discard_unmounted runs in the subshell that sets $points.
# Removal that stops at mount points. `rm --one-file-system` would not do: BusyBox lacks it, and it
# crosses a bind mount of the same file system.

newline='
'

# Prints the mount points, one on each line, with the escapes that `printf %b` reads.
mount_points() {
    sed 's/^\([^ ]* \)\{4\}//; s/ .*//; s/\\/\\0/g' /proc/self/mountinfo
}

# each_mount FOLDER COMMAND... Runs the command in the folder, for each mount point below it.
each_mount() (
    cd -P -- "$1" 2>/dev/null || exit 0
    shift
    points=$(mount_points) || exit
    set -f
    IFS=$newline
    for point in $points; do
        case $point in *\\*) point=$(printf %b. "$point") && point=${point%.} ;; esac
        case $point in "$PWD"/*) "$@" "./${point#"$PWD"/}" || exit ;; esac
    done
)

# discard PATH... A mount point stays with all that it holds, and is named on stderr.
discard() {
    for doomed; do
        shift
        if [ -d "$doomed" ] && [ ! -L "$doomed" ]; then
            discard_folder "$doomed" || return
        elif [ -e "$doomed" ] || [ -L "$doomed" ]; then
            set -- "$@" "$doomed"
        fi
    done
    [ $# = 0 ] || rm -f -- "$@"
}

discard_folder() (
    [ -x "$1" ] || chmod u+rwx -- "$1"
    cd -P -- "$1" && points=$(mount_points) || exit
    points=$(printf '\n%b\n.' "$points")
    set -- "$PWD"
    cd / && discard_unmounted "$1"
)

discard_unmounted() {
    if [ -L "$1" ]; then
        rm -f -- "$1"
        return
    fi
    case $points in
        *"$newline$1$newline"*) printf '%s is a mount point, and stays as it is\n' "$1" >&2 ;;
        *"$newline$1/"*)
            for doomed in "$1"/* "$1"/.[!.]* "$1"/..?*; do discard_unmounted "$doomed" || return; done
            ;;
        *)
            # Only root can empty a read-only folder as it is.
            rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwx -- "$1" 2>/dev/null || :; rm -rf -- "$1"; }
            ;;
    esac
}

