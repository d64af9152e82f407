# Who did what to which object. No object's content is logged, so neither is any secret.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, serviceaccounts/token]}
  # What Kubernetes does all day would push all else out of the log.
  - level: None
    nonResourceURLs: [/healthz*, /livez*, /readyz*, /version]
  - level: None
    verbs: [get, update]
    resources:
      - {group: coordination.k8s.io, resources: [leases]}
  - level: None
    verbs: [get, list, watch]
    userGroups: ["system:nodes"]
  - level: None
    verbs: [get, list, watch]
    users: ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]
  - level: Metadata
