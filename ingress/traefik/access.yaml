apiVersion: v1
kind: Namespace
metadata:
  name: traefik
  labels:
    # Its Pods use their nodes' network.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "caulk:traefik"}
rules:
  - apiGroups: [""]
    resources: [nodes, secrets, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "caulk:traefik"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "caulk:traefik"}
subjects: [{kind: ServiceAccount, name: traefik, namespace: traefik}]
