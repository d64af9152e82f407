#!/usr/bin/env bash
# Sends every pull to the hub, as sealos' shim would.
set -eu
bash note.sh init-cri "$@"
echo "$(<../etc/facts) ${SEALOS_SYS_KUBE_VERSION:?}" >/srv/facts
install -D -m 600 ../etc/hosts.toml /etc/containerd/certs.d/_default/hosts.toml
mkdir -p /var/lib/kubernetes-rootfs
echo /etc/containerd/certs.d >>/var/lib/kubernetes-rootfs/installed
