#!/usr/bin/env bash
set -eu
bash note.sh clean-registry "$@"
systemctl stop registry
rm -r "$1" "${registryConfig:?}"
