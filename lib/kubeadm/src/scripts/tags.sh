# shellcheck shell=sh
# Brings a container image that was rebuilt under the same tag to nodes and Pods.
# Each TAG is `NAME=DIGEST`. A NAME that starts with `/` stands for that path in any registry.

# is_outdated NAME DIGEST TAG... DIGEST may have a repository and `@` before it.
is_outdated() {
    own_name=$1 own_digest=${2##*@}
    shift 2
    for tag; do
        case ${tag%=*} in
        /*) case /$own_name in *"${tag%=*}") ;; *) continue ;; esac ;;
        "$own_name") ;;
        *) continue ;;
        esac
        [ "$own_digest" = "${tag##*=}" ] || return 0
    done
    return 1
}

# untag_outdated TAG... Running containers keep their image, and the next one to start pulls anew.
untag_outdated() {
    # A node always has the sandbox's image, so a runtime that lists nothing is not the kubelet's.
    if held=$(ctr --namespace k8s.io images list 2>/dev/null | awk 'NR > 1 { print $1, $3 }') && [ -n "$held" ]; then
        untag="ctr --namespace k8s.io images remove"
    elif held=$(docker images --digests --format '{{.Repository}}:{{.Tag}} {{.Digest}}' 2>/dev/null) && [ -n "$held" ]; then
        untag="docker rmi --force"
    else
        fail "neither ctr nor docker lists this node's images; remove the old ones by hand, and give --mark-done with this step's title"
    fi
    while read -r name digest; do
        if is_outdated "$name" "$digest" "$@"; then
            # shellcheck disable=SC2086 # A command with its arguments.
            quietly $untag "$name" </dev/null
            echo "untagged $name, which was $digest"
        fi
    done <<END
$held
END
}

# print_containers SPEC_FIELD STATUS_FIELD. Prints a line for each container that has an image.
print_containers() {
    # shellcheck disable=SC2016 # The variables are the template's.
    kube get pods --all-namespaces --field-selector status.phase!=Succeeded,status.phase!=Failed --output go-template='
        {{- range $pod := .items}}{{if not .metadata.deletionTimestamp}}
            {{- $kind := "Pod"}}{{$owner := .metadata.name}}
            {{- range .metadata.ownerReferences}}{{if .controller}}{{$kind = .kind}}{{$owner = .name}}{{end}}{{end}}
            {{- range $container := .spec.'"$1"'}}{{range $pod.status.'"$2"'}}
                {{- if and (eq .name $container.name) .imageID}}
                    {{- println $pod.metadata.namespace $pod.metadata.name $kind $owner $container.image .imageID}}
                {{- end}}
            {{- end}}{{end}}
        {{- end}}{{end}}'
}

# print_workload NAMESPACE KIND NAME. Prints what replaces the owner's Pods when it is restarted.
print_workload() {
    case $2 in
    ReplicaSet)
        parent=$(kube get --namespace "$1" "replicasets.apps/$3" --ignore-not-found \
            --output 'jsonpath={.metadata.ownerReferences[?(@.kind=="Deployment")].name}')
        [ -z "$parent" ] || echo "Deployment/$parent"
        ;;
    StatefulSet | DaemonSet)
        strategy=$(kube get --namespace "$1" "$2/$3" --ignore-not-found \
            --output 'jsonpath={.spec.updateStrategy.type} {.spec.updateStrategy.rollingUpdate.partition}')
        case $strategy in "RollingUpdate " | "RollingUpdate 0") echo "$2/$3" ;; esac
        ;;
    esac
}

# restart_outdated TAG... Fails if a Pod that nothing would replace runs an old image.
restart_outdated() {
    wait_for 120 "the Kubernetes API" kube --request-timeout 10s get --raw /readyz
    containers=$(print_containers containers containerStatuses)
    init_containers=$(print_containers initContainers initContainerStatuses)
    restarted='' left=''
    while read -r namespace pod kind owner image id; do
        is_outdated "$image" "$id" "$@" || continue
        if [ "$kind" = Job ]; then
            echo "the Job $namespace/$owner is left to finish with the old $image"
            continue
        fi
        workload=$(print_workload "$namespace" "$kind" "$owner" </dev/null)
        case "$restarted " in *" $namespace/$workload "*) continue ;; esac
        if [ -n "$workload" ] && kube rollout restart --namespace "$namespace" "$workload" </dev/null; then
            restarted="$restarted $namespace/$workload"
        else
            left="$left $namespace/$pod"
        fi
    done <<END
$containers
$init_containers
END
    [ -z "$left" ] || fail "these Pods still run an old image, and no rollout replaces them:$left
delete or recreate them, and give the command again"
}
