# shellcheck shell=sh
# The Clusterfile's files. Each has an entry, which is a directory below $CAULK_STATE/files:
#
#   path, mode   where it goes
#   content      its bytes in base64, for as long as it is wanted
#   sums         the checksum of each version that caulk has written there
#   original     what the host had at that path
#   made         the highest of the directories that were made for it
#   changed      is there until the control plane has been restarted for it

file_readers="kube-apiserver kube-controller-manager kube-scheduler"

sum_of() {
    if [ -f "$1" ]; then sha256sum <"$1"; else echo none; fi
}

# is_placed ENTRY PATH
is_placed() {
    [ -f "$2" ] && [ ! -L "$2" ] && grep -qsxF "$(sum_of "$2")" "$1/sums"
}

is_present() {
    [ -e "$1" ] || [ -L "$1" ]
}

# keep_beside PATH FILE. The kubelet and most programs pass over a name that starts with a dot.
keep_beside() {
    kept=${1%/*}/.${1##*/}.caulk-saved-$(date -u +%Y%m%dT%H%M%SZ)
    cp -a "$2" "$kept"
    echo "$1 is not as caulk left it; the other version is kept as $kept" >&2
}

# save_original ENTRY PATH
save_original() {
    if ! is_present "$2" || is_placed "$1" "$2"; then return; fi
    if [ ! -e "$1/sums" ]; then
        cp -a "$2" "$1/original"
    elif [ "$(sum_of "$2")" != "$(sum_of "$1/original")" ]; then
        keep_beside "$2" "$2"
    fi
}

# make_parents ENTRY PATH
make_parents() {
    highest=$2
    while [ ! -d "${highest%/*}/" ]; do highest=${highest%/*}; done
    [ "$highest" = "$2" ] || printf '%s\n' "$highest" >"$1/made"
    mkdir -p "${2%/*}/"
}

place_file() {
    path=$(cat "$1/path")
    [ ! -d "$path" ] || fail "$path is a directory on this host; give the file another path"
    save_original "$1" "$path"
    sum=$(base64 -d <"$1/content" | sha256sum)
    grep -qsxF "$sum" "$1/sums" || echo "$sum" >>"$1/sums"
    [ "$sum" = "$(sum_of "$path")" ] || : >"$1/changed"
    make_parents "$1" "$path"
    new=${path%/*}/.${path##*/}.caulk-new
    if ! { (umask 077 && base64 -d <"$1/content" >"$new") && chmod "$(cat "$1/mode")" "$new" &&
        sync "$new" "$1"/* && mv -f "$new" "$path"; }; then
        rm -f "$new"
        fail "$path could not be written"
    fi
    [ ! -e /sys/fs/selinux/enforce ] || restorecon "$path" 2>/dev/null || :
}

# write_file ENTRY PATH MODE
write_file() {
    printf '%s\n' "$3" | put 600 "$1/mode"
    printf '%s\n' "$2" | put 600 "$1/path"
    place_file "$1"
}

# Clearing away an attempt of kubeadm's takes some directories back to how they first were.
place_files_again() {
    for entry in "$CAULK_STATE"/files/*; do
        if [ -f "$entry/content" ] && [ -f "$entry/path" ]; then place_file "$entry"; fi
    done
}

# reads_file PROGRAM PATH
reads_file() {
    sed "s/[\"']\$//; s/\$/,/" "$MANIFESTS/$1.yaml" 2>/dev/null | grep -qF -- "=$2,"
}

reload_changed_files() {
    for program in $file_readers; do
        for entry in "$CAULK_STATE"/files/*; do
            if [ -f "$entry/changed" ] && reads_file "$program" "$(cat "$entry/path")"; then
                restart_static_pod "$program"
                await_own_api
                wait_for 420 "$program to start" is_running "$program"
                break
            fi
        done
    done
    rm -f "$CAULK_STATE"/files/*/changed
}

# The entry stays, since a reset may bring back an earlier version of the file.
take_file_back() {
    rm -f "$1/content" "$1/changed"
    path=$(cat "$1/path" 2>/dev/null) || return 0
    if is_placed "$1" "$path"; then rm "$path"; fi
    if is_present "$1/original" && ! is_present "$path" && [ -d "${path%/*}/" ]; then
        cp -a "$1/original" "$path"
    fi
}

remove_parents() {
    highest=$(cat "$1/made" 2>/dev/null) || return 0
    path=$(cat "$1/path")
    while [ "$path" != "$highest" ] && rmdir "${path%/*}" 2>/dev/null; do path=${path%/*}; done
}

# remove_file ENTRY PATH
remove_file() {
    for program in $file_readers; do
        if reads_file "$program" "$2" && ! is_present "$1/original"; then
            fail "$program still reads $2; take that flag out of kubeadm's settings, or keep the file"
        fi
    done
    take_file_back "$1"
    remove_parents "$1"
}

remove_all_files() {
    for entry in "$CAULK_STATE"/files/*; do
        take_file_back "$entry"
        if [ -f "$entry/original" ] &&
            [ "$(sum_of "$entry/original")" != "$(sum_of "$path")" ]; then
            mkdir -p "${path%/*}/"
            keep_beside "$path" "$entry/original"
        fi
    done
    for entry in "$CAULK_STATE"/files/* "$CAULK_STATE"/files/*; do remove_parents "$entry"; done
    discard "$CAULK_STATE/files"
}
