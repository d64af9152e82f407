# shellcheck shell=sh
# Runs in an image's folder. What is in the way of the image's files is moved to aside/TIME.

shelf=aside batch=

# save PATH... As set_aside, but to a folder that caulk never removes.
save() {
    shelf=saved
    set_aside "$@"
}

# set_aside PATH... Prints each path that exists and its new place, each with a NUL.
set_aside() {
    for moved; do
        exists "$moved" || continue
        find_same "$moved" || find_new_place "$moved"
        mv -f "$moved" "$place"
        printf '%s\0%s\0' "$moved" "$place"
    done
}

# A script that rewrites a file in the same way on each run needs only one copy of it.
find_same() {
    for place in "$shelf"/*/"$1"; do
        if is_same "$1" "$place"; then return 0; fi
    done
    return 1
}

is_same() {
    if [ -L "$1" ]; then
        # `mv` would move the link into the folder that the other one leads to.
        [ -L "$2" ] && [ "$(readlink "$1")" = "$(readlink "$2")" ] && is_on_shelf "$2" && rm -f "$2"
    else
        [ -f "$1" ] && [ -f "$2" ] && [ ! -L "$2" ] && [ "$(stat -c %s "$1")" = "$(stat -c %s "$2")" ] &&
            is_on_shelf "$2" && sum=$(sha256sum <"$1") && [ "$sum" = "$(sha256sum <"$2")" ]
    fi 2>/dev/null
}

# A link that was set aside leads out of caulk's folder.
is_on_shelf() {
    while [ "${1%/*}" != "$shelf" ]; do
        set -- "${1%/*}"
        [ ! -L "$1" ] || return 1
    done
}

find_new_place() {
    place=$batch/$1
    if [ -z "$batch" ] || exists "$place" || ! is_on_shelf "$place"; then
        now=$shelf/$(date -u +%Y%m%dT%H%M%SZ) count=1
        batch=$now
        while exists "$batch"; do
            count=$((count + 1))
            batch=$now.$count
        done
        place=$batch/$1
    fi
    [ -d "${place%/*}" ] || mkdir -p "${place%/*}"
}

