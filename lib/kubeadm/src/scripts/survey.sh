# shellcheck shell=sh
# Describes a host and changes nothing on it.

# show SECTION FILE...
show() {
    section "$1"
    shift
    cat "$@" 2>/dev/null || :
}

has() { command -v "$1" >/dev/null; }

# The kernel lists listening sockets first, and a busy host has very many others.
listeners() {
    [ -r "$1" ] || return 0
    while read -r _ near _ state _; do
        case $state in
        0A) echo "$near" ;;
        st) ;;
        *) break ;;
        esac
    done <"$1"
}

# Asking for the rules would load the modules that hold them, so those are looked for first.
packet_filter() {
    if [ -d /sys/module/nf_tables ] && has nft; then
        nft list chains
    elif [ -d /sys/module/nf_tables ] || [ -d /sys/module/iptable_filter ]; then
        iptables -S INPUT
    fi
}

# These are the places in which kubeadm looks.
has_kernel_config() {
    for file in /proc/config.gz "/boot/config-$1" "/usr/src/linux-$1/.config" /usr/src/linux/.config \
        "/usr/lib/modules/$1/config" "/usr/lib/ostree-boot/config-$1" "/usr/lib/kernel/config-$1" \
        "/usr/src/linux-headers-$1/.config" "/lib/modules/$1/build/.config"; do
        [ ! -e "$file" ] || return 0
    done
    modprobe -n -q configs 2>/dev/null
}

# Prints the rules that drop or reject by source.
source_filters() {
    if [ -d /sys/module/nf_tables ] || [ -e /proc/net/netfilter/nf_log ]; then
        if has nft; then nft list ruleset | grep -E 'saddr .* (drop|reject)'; fi
        iptables-save | grep -E -- ' -s .* -j (DROP|REJECT)'
    fi
}

# folder PATH. Prints it, where its nearest existing parent really lies, and `df`'s view of that.
folder() {
    near=$1
    while [ ! -d "$near/" ]; do near=${near%/*}; done
    near=$(cd -P "$near/" && pwd)
    printf '%s\t%s\t%s\n' "$1" "$near" "$(df -Pk "$near" 2>/dev/null | { read -r _ && cat; })"
}

survey_system() {
    show hostname /proc/sys/kernel/hostname
    show kernel /proc/sys/kernel/osrelease
    section kernel-files
    if has_kernel_config "$(uname -r)"; then echo config; fi
    if [ -e "/lib/modules/$(uname -r)/modules.dep" ]; then echo modules; fi
    show machine-id /etc/machine-id
    show product-uuid /sys/class/dmi/id/product_uuid
    show meminfo /proc/meminfo
    show swaps /proc/swaps
    show selinux /sys/fs/selinux/enforce
    show cgroups /proc/cgroups
    show controllers /sys/fs/cgroup/cgroup.controllers
    show filesystems /proc/filesystems
    show mounts /proc/self/mounts
    show programs /proc/[0-9]*/comm
    section cpus
    nproc 2>/dev/null || :
    section x86-flags
    sed -n '/^flags/ { s/.*://p; q; }' /proc/cpuinfo 2>/dev/null || :
}

survey_network() {
    show fib /proc/net/fib_trie
    show routes /proc/net/route
    show inet6 /proc/net/if_inet6
    show ufw /etc/ufw/ufw.conf
    section listeners
    listeners /proc/net/tcp
    listeners /proc/net/tcp6
    section filter
    packet_filter 2>/dev/null || :
    section source-filters
    source_filters 2>/dev/null || :
    section tables
    ip route show table all 2>/dev/null | grep ' table ' | grep -v ' table local '
    section rules
    ip rule show 2>/dev/null || :
    # These only look in the routing table, for addresses that no network has.
    section source
    ip route get 203.0.113.1 2>/dev/null || ip route get 2001:db8::1 2>/dev/null || :
}

# survey FOLDERS TOOLS MODULES PATTERNS. Each is a list of lines.
survey() {
    set +e
    export LC_ALL=C
    section clock
    date +%s.%N
    IFS='
'
    set -f
    section folders
    for path in $1; do folder "$path"; done
    section tools
    for tool in $2; do has "$tool" && echo "$tool"; done
    section modules
    for module in $3; do
        { [ -d "/sys/module/$module" ] || modprobe -n -q "$module"; } >/dev/null 2>&1 &&
            echo "$module"
    done
    # Built into the kernel, it shows only by its settings.
    [ -d /proc/sys/net/bridge ] && echo br_netfilter
    set +f
    section paths
    for path in $4; do [ -e "$path" ] && echo "$path"; done
    unset IFS
    survey_system
    survey_network
}
