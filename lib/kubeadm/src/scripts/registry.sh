# shellcheck shell=sh
# Shows what the cluster's registry holds, and all that may name one of its images.

show_registry() {
    top=$CAULK_STATE/registry/pristine/docker/registry/v2
    [ -d "$top" ] || return 0
    cd "$top" || exit
    section links
    [ ! -d repositories ] || grep -r '' repositories || [ $? = 1 ]
    section blobs
    for blob in blobs/sha256/*/*/data; do
        [ -f "$blob" ] || continue
        size=$(wc -c <"$blob")
        # The server takes nothing larger for a manifest.
        content=
        if [ "$size" -le 4194304 ] && grep -qF '"schemaVersion"' "$blob"; then
            content=$(base64 <"$blob" | tr -d '\n')
        fi
        printf '%s %s %s\n' "$blob" "$size" "$content"
    done
}

list_objects() {
    kube get "$1" --all-namespaces --request-timeout 5m --output json
}

# show_objects KINDS. An operator starts Pods from its custom resources, so those follow.
# shellcheck disable=SC2016 # The variable is the template's.
show_objects() {
    wait_for 20 "the Kubernetes API" kube --request-timeout 10s get --raw /readyz
    list_objects "$1"
    custom=$(kube get customresourcedefinitions --request-timeout 5m --output \
        'go-template={{range .items}}{{$served := false}}{{range .spec.versions}}{{if .served}}{{$served = true}}{{end}}{{end}}{{if $served}}{{.metadata.name}} {{end}}{{end}}')
    for kind in $custom; do list_objects "$kind"; done
}

# The sandbox's image is in no object, and a static Pod's only while the kubelet reaches the API.
show_image_settings() {
    for file in /etc/containerd/config.toml /etc/containerd/conf.d/*.toml /var/lib/kubelet/kubeadm-flags.env \
        "$MANIFESTS"/* "$STOPPED_MANIFESTS"/*; do
        [ ! -f "$file" ] || grep -E 'sandbox|image' "$file" || [ $? = 1 ]
    done
}
