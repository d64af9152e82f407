# shellcheck shell=sh
# Tells folders that caulk may use from those of the same name that somebody else has made.

# report CHECK FOLDER. Prints the folder, and a NUL, if it is somebody else's.
report() {
    if ! exists "$2"; then return 0; fi
    if [ -d "$2" ] && [ "$(stat -L -c %u "$2")" = "$(id -u)" ]; then
        if is_empty "$2" || "$1" "$2"; then return 0; fi
    fi
    printf '%s\0' "$2"
}

is_image() {
    for entry in "$1"/unflushed.*; do
        if [ -L "$entry" ]; then return 0; fi
    done
    for entry in "$1/manifest" "$1/placed"; do
        if read -r format _ 2>/dev/null <"$entry" && [ "$format" = caulk-manifest ]; then return 0; fi
    done
    return 1
}

# A generation is a link that leads nowhere, since its target is an id.
is_lease() {
    for entry in "$1"/[0-9]*; do
        if [ -L "$entry" ] && [ ! -e "$entry" ]; then return 0; fi
    done
    return 1
}

# The lease is taken before a master's copy of the record is written, and is removed after it.
is_replica() {
    is_lease "${1%/*}/lease" || { [ -f "$1/stamp" ] && [ -f "$1/record.json" ]; }
}

is_kubernetes() {
    is_image "$1/caulk" || is_image "$1/registry"
}
