# shellcheck shell=sh
# A lease is a folder. What must hold on a full disk is in short links, which need no block.
#
#   N          generation N, a link to its holder's id
#   free.N     generation N was given back
#   holder     its holder, for people
#   renewed    touched by each of the holder's requests
#   run.ID     the latest run that has changed the host
#   revision.N the last request of a run that the host has carried out
#   shell.*    the holder's shells

# take_lease ROOT GENERATION HOLDER NAME.
take_lease() {
    if [ ! -d "$1" ]; then
        mkdir -p "$1"
        chmod 700 "$1"
    fi
    make_private "$1/lease"
    cd "$1/lease" || exit
    if ! complaint=$(ln -sn "$3" "$2" 2>&1); then
        [ -L "$2" ] || fail "$complaint"
        exit 77
    fi
    # Old generations are removed, so creating this one does not prove that there is no later one.
    for other in [0-9]*; do
        if [ -L "$other" ] && [ "$other" -gt "$2" ]; then rm -f "$2" && exit 77; fi
    done
    true >renewed || :
    printf '%s\n' "$4" 2>/dev/null >holder || :
    for other in [0-9]* free.*; do
        if [ "$other" != "$2" ] && [ -L "$other" ]; then rm -f "$other"; fi
    done
    stop_shells
}

stop_shells() {
    stopped=
    for link in shell.*; do
        known=$(readlink "$link") || continue
        # shellcheck disable=SC2154 # Set by find_birth.
        if find_birth "${known%% *}" && [ "$birth" = "$known" ] && [ "${known%% *}" != $$ ]; then
            if kill -KILL "-${link##*.}" 2>/dev/null; then stopped=yes; fi
        fi
    done
    rm -f shell.*
    # A job that one of them had just started must have time to record its owner.
    [ -z "$stopped" ] || sleep 0.3 2>/dev/null || sleep 1
}

# free_lease ROOT GENERATION
free_lease() {
    if exists "$1/identity"; then
        ln -sfn . "$1/lease/free.$2"
        rm -f "$1/lease"/shell.*
    else
        remove_replica "$1/kept"
        remove_lease "$1/lease"
    fi
}
