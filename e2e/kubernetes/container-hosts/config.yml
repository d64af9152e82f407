apiVersion: apps.sealos.io/v1beta1
kind: Config
metadata:
  name: container-hosts
spec:
  path: etc/containerd.toml.tmpl
  strategy: append
  # Without CAP_SYS_RESOURCE, no process may lower its score.
  data: restrict_oom_score_adj = true
