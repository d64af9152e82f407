# shellcheck shell=sh
# Looks at an image's folder, and changes nothing. Each text that is printed ends in NUL.

# Prints the ledger of the working copy. sync.sh says why the manifest may stand in for it.
print_ledger() {
    if [ -s placed ]; then cat placed; elif is_folder work && [ -f manifest ]; then cat manifest; fi
}

# describe_work FOLDER. Prints the ledger, whether there is a working copy, and the mount points in it.
describe_work() {
    cd "$1" 2>/dev/null || return 0
    print_ledger | tr -d '\000'
    printf '\0'
    if exists work; then printf present; fi
    printf '\0'
    if is_folder work; then each_mount work printf '%s\0'; fi
}

# survey PATH... Prints what stat knows of all, then each link's target, and then the files' digests.
# sha256sum's way to spell odd names varies, so such a file's digest stands in a target's place.
survey() {
    stat -c '%f %u %g %n//' "$@" 2>/dev/null || :
    printf '\0'
    for path; do
        shift
        if [ -L "$path" ]; then
            readlink "$path" || :
        elif [ -f "$path" ]; then
            case $path in
                *\\* | *[[:cntrl:]]*) sha256sum 2>/dev/null <"$path" || : ;;
                *) set -- "$@" "$path" ;;
            esac
        fi
        printf '\0'
    done
    [ $# = 0 ] || sha256sum "$@" 2>/dev/null || :
    printf '\0'
}

# list_tree FOLDER PATH. Prints each file at or below the path, and each empty folder with a slash.
list_tree() {
    cd -P "$1" 2>/dev/null || return 0
    points=$(mount_points)
    points=$(printf '\n%b\n.' "$points")
    if exists "$2"; then list_unmounted "$2"; fi
}

list_unmounted() {
    if ! is_folder "$1"; then
        printf '%s\0' "$1"
        return
    fi
    # shellcheck disable=SC2154 # Set in discard.sh.
    case $points in *"$newline$PWD/$1$newline"*) return ;; esac
    is_bare=yes
    for child in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if exists "$child"; then
            list_unmounted "$child"
            is_bare=
        fi
    done
    [ -z "$is_bare" ] || printf '%s/\0' "$1"
}
