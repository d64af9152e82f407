# shellcheck shell=sh
# Replacing a file so that it is whole or untouched, whenever the disk fills or the power fails.

# replace_file NEW FILE. NEW lies beside FILE, and is gone afterwards. A FILE that exists keeps its
# owner and mode.
replace_file() {
    replace_status=0
    if ! sync "$1"; then
        replace_status=1
    elif [ ! -f "$2" ] || [ -L "$2" ]; then
        mv -f "$1" "$2" || replace_status=1
        # It has its folder's SELinux label, and the policy may have another for its name.
        [ ! -e /sys/fs/selinux/enforce ] || restorecon "$2" 2>/dev/null || :
    elif ! { copy_attributes "$2" "$1" && mv -f "$1" "$2"; } 2>/dev/null; then
        overwrite_file "$1" "$2" || replace_status=1
    fi
    rm -f "$1"
    return "$replace_status"
}

# copy_attributes FROM TO. Only GNU's cp can bring access lists and SELinux labels along.
copy_attributes() {
    if cp -a --attributes-only "$1" "$2"; then touch "$2"; fi
    chown "$(stat -c %u:%g "$1")" "$2" && chmod "$(stat -c %a "$1")" "$2"
}

# overwrite_file NEW FILE. Nothing can be renamed over a mount point. The file first grows to its
# new size, which can be undone, so that overwriting it needs no more room.
overwrite_file() {
    old_size=$(stat -c %s "$2") && new_size=$(stat -c %s "$1") || return
    if ! { tail -c "+$((old_size + 1))" "$1" >>"$2" && sync "$2"; }; then
        truncate -s "$old_size" "$2"
        return 1
    fi
    cat "$1" 1<>"$2" && truncate -s "$new_size" "$2" && sync "$2"
}

