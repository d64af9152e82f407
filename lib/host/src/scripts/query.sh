# shellcheck shell=sh

# Unpacks the archive on stdin in a private folder that goes when the request ends, and enters it.
enter_scratch() {
    scratch=$(mktemp -d)
    trap 'cd / && discard "$scratch"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
    cd "$scratch" || exit
    tar -xf -
}

# answer LAUNCH. A NUL ends the output on each stream, and another the status after stdout's.
answer() {
    status=0
    # shellcheck disable=SC2016 # The inner shell expands it.
    printf '%s\n' "$1" | env -i PATH="$PATH" sh -c 'eval "$(cat)"' sh 3>&- || status=$?
    printf '\0%s\0' "$status"
    printf '\0' >&2
}
