# shellcheck shell=bash
# Shared by the hooks, which start in this folder with the image's env.
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

state=/var/lib/kubernetes-rootfs
# Every path that the image has put on this host, one on each line. `clean` removes no other.
installed=$state/installed
# What the host had at those paths, which `clean` puts back.
originals=$state/originals
tools=/usr/local/lib/kubernetes-rootfs

fail() {
    echo "$*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

is_installed() {
    [[ -f $installed ]]
}

claim() {
    mkdir -p "${1%/*}"
    if grep -qsxF "$1" "$installed"; then return; fi
    if [[ -f $1 || -L $1 ]]; then
        mkdir -p "$originals${1%/*}"
        cp -a --remove-destination "$1" "$originals$1"
    fi
    echo "$1" >>"$installed"
}

# replace MODE SOURCE TARGET: whole or not at all, and also while TARGET runs. MODE is for a
# TARGET that is new.
replace() {
    rm -f "$3.new"
    if ! { (umask 077 && cat "$2" >"$3.new") && chmod "$1" "$3.new" && sync "$3.new"; }; then
        rm -f "$3.new"
        fail "$3 could not be written; see whether its disk is full"
    fi
    if [[ -f $3 && ! -L $3 ]]; then
        chown --reference="$3" "$3.new"
        chmod --reference="$3" "$3.new"
    fi
    mv -f "$3.new" "$3"
    relabel "$3"
}

# A file gets its folder's SELinux label, and the policy has others for the runtime and the kubelet.
relabel() {
    [[ ! -e /sys/fs/selinux/enforce ]] || ! has restorecon || restorecon -R "$@"
}

# place MODE SOURCE TARGET
place() {
    claim "$3"
    replace "$@"
}

# The host's own programs are preferred, since its other software uses them too.
install_missing_tools() {
    local program link links=()
    for program in ../tools/bin/*; do
        link=/usr/local/sbin/${program##*/}
        if ! has "${program##*/}" || grep -qsxF "$link" "$installed"; then links+=("$link"); fi
    done
    ((${#links[@]})) || return 0
    claim "$tools"
    mkdir -p "$tools"
    cp -R --remove-destination ../tools/. "$tools"
    for link in "${links[@]}"; do
        claim "$link"
        ln -sf "$tools/launch" "$link"
    done
    relabel "$tools"
}

install_programs() {
    local program
    for program in ../bin/*; do
        place 755 "$program" "/usr/local/bin/${program##*/}"
    done
    for program in ../cni/*; do
        place 755 "$program" "/opt/cni/bin/${program##*/}"
    done
    install_missing_tools
}

configure_kernel() {
    local module
    place 644 ../etc/modules.conf /etc/modules-load.d/kubernetes.conf
    while read -r module; do
        # It may be built in.
        [[ -d /sys/module/$module ]] || ! has modprobe || modprobe "$module" || :
    done <../etc/modules.conf
    place 644 ../etc/sysctl.conf /etc/sysctl.d/99-kubernetes.conf
    # systemd's own program, as a minimal host has no sysctl.
    PATH=/usr/lib/systemd:/lib/systemd systemd-sysctl /etc/sysctl.d/99-kubernetes.conf
}

configure_containerd() {
    local version pause
    version=$(kubeadm version -o short)
    pause=$(kubeadm config images list --kubernetes-version "$version" 2>/dev/null | grep /pause:)
    place 644 <(cat ../etc/containerd.toml && printf '\nsandbox_image = "%s"\n' "$pause") \
        /etc/containerd/config.toml
    place 644 ../etc/crictl.yaml /etc/crictl.yaml
}

# install_unit NAME
install_unit() {
    place 644 "../etc/$1.service" "/etc/systemd/system/$1.service"
}

# stop_unit NAME, which may not have been installed.
stop_unit() {
    [[ ! -f /etc/systemd/system/$1.service ]] || systemctl --quiet --no-reload disable --now "$1"
}

remove_pod_network() {
    [[ -f /etc/systemd/system/pod-network.service ]] || return 0
    stop_unit pod-network
    bash pod-network remove
    rm /etc/systemd/system/pod-network.service
}

# Puts everything in place, and starts or restarts all but kubelet.
install_node() {
    local units=(containerd)
    mkdir -p "$state"
    echo "${criData:?}" >"$state/criData"
    install_programs
    configure_kernel
    configure_containerd
    install_unit containerd
    install_unit kubelet
    if [[ ${CNI:?} == none ]]; then
        remove_pod_network
    else
        place 755 pod-network /usr/local/bin/pod-network
        place 644 ../etc/pod-network.env /etc/default/pod-network
        if [[ -d /etc/NetworkManager ]]; then
            place 644 ../etc/network-manager.conf /etc/NetworkManager/conf.d/90-pod-network.conf
            nmcli general reload conf 2>/dev/null || :
        fi
        install_unit pod-network
        units+=(pod-network)
    fi
    systemctl --quiet enable "${units[@]}" kubelet
    systemctl restart "${units[@]}"
}

# Prints what is wrong with the image's env, if anything is.
env_problems() {
    [[ ${criData:-} == /?* ]] || echo "criData is \`${criData:-}\`: give an absolute path"
    if [[ -f /var/lib/kubelet/config.yaml ]] && is_installed && [[ $(<"$state/criData") != "$criData" ]]; then
        echo "criData cannot change on a node: set it back to $(<"$state/criData"), or delete the node and add it"
    fi
    case ${CNI:-} in
        none) ;;
        vxlan)
            [[ ${PodCIDR:-}${SvcCIDR:-} != *:* ]] ||
                echo "the image's Pod network is for IPv4 alone: set CNI=none, and run another"
            [[ ${vxlanPort:-} =~ ^[1-9][0-9]{0,4}$ ]] && ((vxlanPort < 65536)) ||
                echo "vxlanPort is \`${vxlanPort:-}\`: give a UDP port"
            ;;
        *) echo "CNI is \`${CNI:-}\`: give vxlan, or none to run a Pod network of your own" ;;
    esac
}
