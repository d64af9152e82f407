//! Where Kubernetes' files, and caulk's files for it, lie on a node.

pub const KUBERNETES: &str = "/etc/kubernetes";
pub const ADMIN_KUBECONFIG: &str = "/etc/kubernetes/admin.conf";
pub const DEFAULT_CERTIFICATES_DIR: &str = "/etc/kubernetes/pki";
pub const DEFAULT_AUTHORITY: &str = "/etc/kubernetes/pki/ca.crt";
/// The copy of caulk that runs the balancer and the registry.
pub const CAULK: &str = "/usr/local/libexec/caulk/caulk";

pub(crate) const AUDIT_DIR: &str = "/etc/kubernetes/audit";
pub const AUDIT_POLICY_FILE: &str = "/etc/kubernetes/audit/policy.yaml";
pub(crate) const AUDIT_LOG_DIR: &str = "/var/log/kubernetes/audit";
/// In the `certificatesDir`.
pub const ENCRYPTION_FILE: &str = "caulk-encryption.yaml";

/// The files in the `certificatesDir` that all masters share. They make a cluster the one that it is.
pub const SHARED_KEYS: [&str; 8] = [
    "ca.crt",
    "ca.key",
    "sa.pub",
    "sa.key",
    "front-proxy-ca.crt",
    "front-proxy-ca.key",
    "etcd/ca.crt",
    "etcd/ca.key",
];

/// Removing a node empties these, or parts of them.
pub const EMPTIED_DIRS: [&str; 7] = [
    KUBERNETES,
    "/etc/cni",
    "/var/lib/cni",
    "/var/lib/containerd",
    "/var/lib/etcd",
    "/var/lib/kubelet",
    "/run",
];

/// Programs are run from these, so they must not be mounted `noexec`.
pub const PROGRAM_DIRS: [&str; 3] = [CAULK, "/usr/local/bin", "/opt/cni/bin"];
/// These grow while the node runs.
pub const DATA_DIRS: [&str; 3] = ["/var/lib/kubelet", "/var/lib/containerd", "/var/lib/etcd"];

/// kubeadm refuses a host on which any of these patterns matches.
pub const TRACES_OF_KUBEADM: [&str; 4] = [
    "/etc/kubernetes/kubelet.conf",
    "/etc/kubernetes/bootstrap-kubelet.conf",
    "/etc/kubernetes/manifests/kube-*.yaml",
    "/etc/kubernetes/manifests/etcd.yaml",
];
pub const ETCD_MEMBER_DATA: &str = "/var/lib/etcd/member";
pub const CNI_CONFIGS: &str = "/etc/cni/net.d/*.conf*";

/// Where each runtime looks for the settings of registries.
pub const CONTAINERD_CERTS: &str = "/etc/containerd/certs.d";
pub const DOCKER_CERTS: &str = "/etc/docker/certs.d";

/// Holds the join token while kubeadm runs. /run is not on the disk.
pub(crate) const JOIN_KUBECONFIG: &str = "/run/caulk-join.conf";

/// The paths that differ from cluster to cluster. Every script is given them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodePaths {
    /// The directory in which caulk keeps its own files for Kubernetes.
    pub state_dir: String,
    /// kubeadm's `certificatesDir`.
    pub certificates_dir: String,
}

impl NodePaths {
    /// The file from which kubeadm reads its documents.
    pub fn kubeadm_config(&self) -> String {
        self.in_state_dir("kubeadm.yaml")
    }

    /// Where the caulk binary is delivered before it is installed.
    pub fn caulk_delivery(&self) -> String {
        self.in_state_dir("caulk")
    }

    /// Where a node keeps what it knows of the Clusterfile's file at `path`.
    pub(crate) fn file_entry(&self, path: &str) -> String {
        let name = openssl::sha::sha256(path.as_bytes()).map(|byte| format!("{byte:02x}"));
        self.in_state_dir(&format!("files/{}", name[..8].concat()))
    }

    /// Where that file's content is delivered, in base64.
    pub fn file_content(&self, path: &str) -> String {
        format!("{}/content", self.file_entry(path))
    }

    /// Where kubeadm issues a certificate, so that the old one serves until the new one is whole.
    pub(crate) fn staged_certificates(&self) -> String {
        self.in_state_dir("pki")
    }

    pub(crate) fn in_state_dir(&self, name: &str) -> String {
        format!("{}/{name}", self.state_dir)
    }
}
