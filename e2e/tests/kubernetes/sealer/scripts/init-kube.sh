#!/usr/bin/env bash
echo "init-kube ${RegistryURL:?} ${HostIP:?}" >>/srv/phases
