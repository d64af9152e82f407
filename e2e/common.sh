# shellcheck shell=bash
# Shared by the scripts that prepare this machine for the suites.

cache=${CAULK_E2E_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/caulk/e2e}

say() { echo "${0##*/}: $*" >&2; }

die() {
    say "$*"
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Checkouts share the cache, so only one of them may fill a part of it at a time.
lock_cache() {
    mkdir -p "$cache"
    exec 9>"$cache/$1.lock"
    flock 9
}

unlock_cache() {
    exec 9>&-
}

install_debian_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null || die "apt-get is missing: the suites run on Debian and Ubuntu"
    say "installing ${missing[*]}"
    as_root apt-get update -qq || say "some package lists are out of date"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        --no-remove -o DPkg::Lock::Timeout=600 "${missing[@]}" </dev/null >&2
}

# median FILE [COLUMN]
median() {
    cut -d' ' -f"${2:-1}" "$1" | sort -g |
        awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}

# row TITLE FILE PEER_FILE UNIT DIVISOR. Prints the two medians and their ratio as a table's row.
row() {
    echo "$(median "$2") $(median "$3")" | awk -v title="$1" -v unit="$4" -v by="$5" '{
        printf "| %s | %.2f %s | %.2f %s | %.3f |\n", title, $1 / by, unit, $2 / by, unit, $1 / $2 }'
}
