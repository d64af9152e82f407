#!/usr/bin/env bash
set -eu
bash note.sh init-registry "$@"
mkdir -p "$1" "$2"
cp ../etc/registry_config.yml ../etc/registry_htpasswd ../cri/docker-registry "$2/"
systemd-run --quiet --unit=registry "$2/docker-registry" serve "$2/registry_config.yml"
