# What the test hosts and the test payload need, and real ones do not.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
etcd:
  local:
    imageTag: ETCD_TAG
dns:
  imageTag: v1.8.4
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration:
  ignorePreflightErrors: [CoreDNSUnsupportedPlugins]
# For an emulated virtual machine.
timeouts:
  controlPlaneComponentHealthCheck: 15m
  kubernetesAPICall: 5m
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# The disk and the swap are those of the machine that runs the tests.
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard:
  nodefs.available: 0%
  nodefs.inodesFree: 0%
  imagefs.available: 0%
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: iptables
conntrack:
  maxPerCore: 0
