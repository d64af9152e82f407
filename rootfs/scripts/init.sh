#!/usr/bin/env bash
# The `init` hook: readies this host for kubeadm. It may run again after a failure.
# shellcheck source=rootfs/scripts/common.sh
. ./common.sh

install_node
