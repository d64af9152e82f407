# shellcheck shell=sh

# Prints each node's name, version and addresses, and then the masters' names.
list_nodes() {
    section nodes
    kube get nodes --output \
        'jsonpath={range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}'
    section masters
    kube get pods --namespace kube-system --selector component=kube-apiserver,tier=control-plane \
        --output 'jsonpath={.items[*].spec.nodeName}'
}

# setting CONFIGMAP KEY
setting() {
    printf '\n---\n'
    kube get --namespace kube-system "configmap/$1" --ignore-not-found --output "jsonpath={.data.$2}"
}

# Prints the documents that kubeadm keeps in the cluster, and one for the API server's port.
print_settings() {
    api=$(own_api)
    printf 'kind: InitConfiguration\nlocalAPIEndpoint: {bindPort: %s}\n' "${api##*:}"
    setting kubeadm-config ClusterConfiguration
    setting kube-proxy 'config\.conf'
    # Before 1.24, the name ends in the version.
    names=$(kube get configmaps --namespace kube-system --output name)
    latest=$(printf '%s\n' "$names" | grep -x configmap/kubelet-config ||
        printf '%s\n' "$names" | grep '/kubelet-config-' | tail -n 1)
    setting "${latest#*/}" kubelet
}
