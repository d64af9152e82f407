//! The things that caulk does to a node. Each is one line of a plan, and bears being run again.

mod calls;
mod readdress;
#[cfg(test)]
mod tests;

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use caulk_spec::record::Firewall;
use caulk_spec::{FileMode, Program};

pub use self::readdress::{Move, ReaddressOp};
use crate::script::{LOGS, Script};
use crate::volumes::{NewVolume, STORAGE_CLASS};
use crate::{NodePaths, Version};

/// Nodes are given by their names in Kubernetes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeOp {
    /// Installs the delivered caulk, and starts the balancer unless it runs.
    StartBalancer,
    /// Starts caulk's registry, or restarts it if its settings have changed.
    StartRegistry {
        port: u16,
    },
    StopRegistry,
    /// Lets in all that comes from these addresses and subnets, in place of those that caulk let in before.
    OpenFirewall {
        firewall: Firewall,
        nodes: Vec<String>,
        pod_subnets: Vec<String>,
    },
    /// Removes the rules that caulk has added.
    CloseFirewall(Firewall),
    /// Makes the runtime whose settings lie in `certs_dir` ask `urls` first for any image.
    UseRegistry {
        certs_dir: &'static str,
        authority: String,
        /// The path before each repository, with a `/` before it, or nothing.
        prefix: String,
        skip_verify: bool,
        urls: Vec<String>,
    },
    /// Gives containerd the login for these spellings of a site's registry, or takes it away.
    LogInToRegistry {
        hosts: Vec<String>,
    },
    /// Gives the registry that a sealos rootfs runs the images that caulk has delivered.
    FillRegistry {
        delivered: String,
        data_dir: String,
    },
    /// Writes the file that sealos leaves for a rootfs' `init-registry` hook.
    WriteHtpasswd,
    /// Takes these tags off the node's images that have another digest, so that they are pulled anew.
    UntagOutdatedImages {
        tags: Vec<MovedTag>,
    },
    /// Restarts the workloads whose Pods run another digest, and fails if such a Pod has none.
    RestartWorkloads {
        tags: Vec<MovedTag>,
    },

    /// Writes the content that was delivered for `path`, and saves what the host had there.
    WriteFile {
        path: String,
        mode: FileMode,
    },
    /// Puts back what the host had. A file that somebody else has changed stays.
    RemoveFile {
        path: String,
    },
    RemoveAllFiles,
    /// Restarts each program of the control plane that has a flag for a file that has changed.
    ReloadChangedFiles,
    /// Makes private the files that the CIS benchmark wants so.
    RestrictFileModes,

    /// Runs on a master, which makes a key if it has none, and prints it.
    IssueEncryptionKey,
    /// Takes that from `CAULK_GRANT`. An API server can then read with it, and does not write with it.
    InstallEncryptionKey,
    /// Makes this master's API server write with the key.
    BeginEncrypting,
    RewriteSecrets,
    DefragmentEtcd,
    /// With `false`, the API server takes NetworkPolicies again.
    RefuseNetworkPolicies(bool),

    PrepareVolumes {
        directories: Vec<String>,
    },
    /// Creates those that do not exist, and their StorageClass.
    PublishVolumes(Vec<NewVolume>),
    ResizeVolume {
        name: String,
        capacity: String,
    },
    /// Lets each of these that is released be bound by the next claim of the name that it had.
    ReserveVolumes {
        names: Vec<String>,
    },
    /// Each pair is a volume's directory and its claim.
    NoteClaims(Vec<(String, String)>),
    /// Deletes the objects, and no data.
    WithdrawVolumes {
        names: Vec<String>,
    },

    /// Starts keepalived, and waits until the API answers at that address.
    StartVip(SocketAddr),
    StopVip,

    /// Starts the timer, and takes the first snapshot of etcd.
    StartSnapshots {
        seconds_between: u64,
    },
    StopSnapshots,
    Readdress(ReaddressOp),

    /// `kubeadm init`, after clearing away an earlier attempt of caulk's.
    Init {
        skipped_phases: Vec<String>,
        encrypts_secrets: bool,
        backup: Option<Box<DeliveredBackup>>,
    },
    /// Runs on a master, and prints the token and the keys that [`Self::Join`] needs.
    CreateJoinToken {
        for_master: bool,
    },
    /// `kubeadm join`, with the output of [`Self::CreateJoinToken`] in `CAULK_GRANT`.
    Join {
        node: String,
        role: JoinAs,
        skipped_phases: Vec<String>,
    },
    RevokeJoinTokens,
    /// Each list is as kubectl takes it, so an item that ends in `-` is taken off.
    SetLabelsAndTaints {
        node: String,
        labels: Vec<String>,
        taints: Vec<String>,
    },

    /// Stores changed documents in the cluster. An adopted host may lack the rootfs' kubeadm.
    UploadConfig {
        with_rootfs_kubeadm: bool,
    },
    /// Lets the new kubeadm make its preflight checks.
    PlanUpgrade {
        version: Version,
        flags: Vec<String>,
    },
    /// Saves etcd on this master, which keeps the three latest snapshots.
    SnapshotBefore {
        version: Version,
    },
    /// Leaves alone a node that somebody else has cordoned.
    Cordon {
        nodes: Vec<String>,
    },
    /// Evicts Pods for an upgrade. A Pod that no controller would replace goes on running.
    Drain {
        nodes: Vec<String>,
    },
    /// Undoes [`Self::Cordon`], once each node is Ready again.
    Uncordon {
        nodes: Vec<String>,
    },
    /// The same, for all but these of the nodes that caulk has cordoned.
    UncordonOthers {
        except: Vec<String>,
    },
    /// `kubeadm upgrade apply`, which the first master runs for the cluster.
    UpgradeCluster {
        version: Version,
        flags: Vec<String>,
    },
    UpgradeNode {
        is_master: bool,
        flags: Vec<String>,
    },
    /// Installs the rootfs' kubeadm, kubelet and kubectl, where it has no hook for that. The flags
    /// that the new kubelet refuses are taken out of its unit's settings.
    ReplacePrograms {
        removed_flags: Vec<&'static str>,
    },
    /// Waits for the node to report the kubelet's version, and on a master, for its API server.
    RestartKubelet {
        node: String,
        is_master: bool,
        is_new_version: bool,
    },
    /// Issues the API server's certificate with the documents' names, and restarts that server.
    IssueApiCertificate,

    /// Notes on the Node which workloads are not ready, so that nothing waits for those.
    NoteUnreadyWorkloads {
        node: String,
    },
    /// Waits for all the others.
    AwaitWorkloads {
        node: String,
    },
    /// Fails unless etcd has a quorum without the member at `peer`, which is this master's.
    RequireQuorum {
        peer: SocketAddr,
    },
    /// Reboots once for each stamp. With a `peer`, it first does as [`Self::RequireQuorum`].
    Reboot {
        stamp: String,
        peer: Option<SocketAddr>,
    },
    /// Waits until the kubelet that runs now says Ready, and on a master for its control plane.
    AwaitNode {
        node: String,
        is_master: bool,
        has_etcd: bool,
    },

    /// Evicts every Pod from a node that leaves.
    DrainForRemoval {
        node: String,
    },
    RemoveEtcdMember {
        node: String,
        peer: SocketAddr,
    },
    DeleteNode {
        node: String,
    },
    /// `kubeadm reset`, and the removal of what that leaves behind. It needs no API server.
    Reset,
    RemoveServices {
        cluster_id: String,
    },
    /// Removes what sealer's `init-kube.sh` installs, which sealer itself would remove.
    RemoveKubelet,
    /// Links the place at which sealos has a cluster's rootfs to caulk's copy, unless it is taken.
    LinkRootfs {
        cluster: String,
        rootfs_dir: String,
    },
    /// Prints, as one line, an administrator's kubeconfig that expires.
    IssueKubeconfig {
        offline_config: String,
        hours: i64,
    },
    /// Runs the script for `phase` that was stored with the copy of the rootfs in `rootfs_dir`.
    RunSavedScripts {
        rootfs_dir: String,
        phase: &'static str,
    },

    /// Makes a member's new data beside its old, while etcd still runs.
    UnpackSnapshot {
        /// The image of the master's etcd, whose own programs unpack the snapshot if they can.
        image: String,
        restore: Box<EtcdRestore>,
    },
    /// Moves the static Pods' manifests away, so that they stay stopped through a reboot.
    StopControlPlane,
    /// Moves etcd's data to `member-before-STAMP`, and the unpacked data into its place.
    ReplaceEtcdData {
        data_dir: String,
        stamp: String,
    },
    StartControlPlane {
        data_dir: String,
    },
    AwaitApiServer,
    /// Restarts the kubelet, which registers its node only as it starts.
    RegisterNodeAgain,

    /// `offline_config` serves where the API is down, as it is once certificates have expired.
    RenewCertificates {
        offline_config: String,
    },
    /// Runs on a master, and prints what [`Self::InstallKubeletCertificate`] needs.
    IssueKubeletCertificate {
        node: String,
        offline_config: String,
    },
    /// Takes the output of [`Self::IssueKubeletCertificate`] from `CAULK_GRANT`.
    InstallKubeletCertificate,
    /// Restarts all but etcd, which reads its certificates for each connection.
    RestartControlPlane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinAs {
    Worker,
    /// Where the cluster's endpoint is a master's own API server, the new master has none while it
    /// joins. The API's name then leads to the master at `through`.
    Master {
        through: Option<IpAddr>,
    },
}

/// A tag that has come to mean another container image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovedTag {
    pub name: String,
    /// What it means now.
    pub digest: String,
    /// The names that a Pod or a runtime may have for it. One that starts with `/` stands for that
    /// path in any registry.
    pub spellings: Vec<String>,
}

impl MovedTag {
    fn names(tags: &[Self]) -> String {
        tags.iter().map(|tag| tag.name.trim_start_matches('/')).collect::<Vec<_>>().join(", ")
    }
}

/// What `etcdutl snapshot restore` is told on one master.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdRestore {
    /// The delivered file.
    pub snapshot: String,
    pub data_dir: String,
    pub name: String,
    pub peer_url: String,
    /// The name and the peer URL of each member of the restored cluster.
    pub members: Vec<(String, String)>,
    /// Tells this restore from any other.
    pub stamp: String,
    /// The latest revision that a client may have seen.
    pub revision: u64,
}

/// What the first master of a rebuilt cluster starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeliveredBackup {
    /// A tar of the files that all masters share.
    pub keys: String,
    pub etcd: EtcdRestore,
}

impl NodeOp {
    pub fn program(&self, paths: &NodePaths) -> Program {
        self.script(paths).program(paths)
    }
}

/// The line that a plan shows.
impl fmt::Display for NodeOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StartBalancer => write!(f, "start the balancer"),
            Self::StartRegistry { .. } => write!(f, "start the registry"),
            Self::StopRegistry => write!(f, "stop the registry, if it ran here"),
            Self::OpenFirewall { firewall, nodes, pod_subnets } => {
                let (count, pods) = (nodes.len(), pod_subnets.join(", "));
                write!(f, "let the {count} nodes and {pods} through {firewall}")
            }
            Self::CloseFirewall(firewall) => write!(f, "take caulk's rules out of {firewall}"),
            Self::UseRegistry { certs_dir, authority, prefix, .. } => {
                write!(f, "point {certs_dir} to {authority}{prefix}")
            }
            Self::LogInToRegistry { .. } => {
                write!(
                    f,
                    "give containerd the registry's login, and restart it if that has changed"
                )
            }
            Self::FillRegistry { data_dir, .. } => write!(f, "fill {data_dir}"),
            Self::WriteHtpasswd => write!(f, "write etc/registry_htpasswd"),
            Self::UntagOutdatedImages { tags } => {
                write!(f, "untag the old {}", MovedTag::names(tags))
            }
            Self::RestartWorkloads { tags } => {
                write!(f, "kubectl rollout restart what runs the old {}", MovedTag::names(tags))
            }
            Self::WriteFile { path, mode } => write!(f, "write {path} with mode {mode}"),
            Self::RemoveFile { path } => write!(f, "remove {path}"),
            Self::RemoveAllFiles => write!(f, "remove the files that caulk has written"),
            Self::ReloadChangedFiles => {
                write!(f, "restart the static Pods whose files have changed")
            }
            Self::RestrictFileModes => {
                write!(f, "make the kubelet's and the network's files private")
            }
            Self::IssueEncryptionKey => write!(f, "make a key for Secrets"),
            Self::InstallEncryptionKey => write!(f, "install the key for Secrets"),
            Self::BeginEncrypting => write!(f, "restart the API server so that it encrypts"),
            Self::RewriteSecrets => write!(f, "kubectl patch every Secret"),
            Self::DefragmentEtcd => write!(f, "etcdctl compact, and defrag"),
            Self::RefuseNetworkPolicies(true) => write!(f, "add a ValidatingAdmissionPolicy"),
            Self::RefuseNetworkPolicies(false) => write!(f, "delete the ValidatingAdmissionPolicy"),
            Self::PrepareVolumes { directories } => write!(f, "mkdir {}", directories.join(" ")),
            Self::PublishVolumes(volumes) => {
                let names = Vec::from_iter(volumes.iter().map(|it| it.name.as_str())).join(" ");
                write!(f, "kubectl create the volumes {names} of the class {STORAGE_CLASS}")
            }
            Self::ResizeVolume { name, capacity } => write!(f, "resize {name} to {capacity}"),
            Self::ReserveVolumes { names } => write!(f, "reserve {}", names.join(" ")),
            Self::NoteClaims(notes) => {
                let notes =
                    notes.iter().map(|(directory, claim)| format!("{claim} in {directory}"));
                write!(f, "note {}", Vec::from_iter(notes).join(", "))
            }
            Self::WithdrawVolumes { names } => {
                write!(f, "kubectl delete persistentvolumes {}", names.join(" "))
            }
            Self::StartVip(api) => write!(f, "start keepalived, and wait for the API at {api}"),
            Self::StopVip => write!(f, "stop keepalived"),
            Self::StartSnapshots { .. } => {
                write!(f, "start the timer, and take a snapshot of etcd")
            }
            Self::StopSnapshots => write!(f, "stop the timer for snapshots of etcd"),
            Self::Readdress(operation) => operation.fmt(f),
            Self::Init { backup: None, .. } => write!(f, "kubeadm init"),
            Self::Init { .. } => write!(f, "kubeadm init, with the backup's keys and etcd"),
            Self::CreateJoinToken { .. } => write!(f, "kubeadm token create"),
            Self::Join { .. } => write!(f, "kubeadm join"),
            Self::RevokeJoinTokens => write!(f, "revoke join tokens"),
            Self::SetLabelsAndTaints { node, labels, taints } => {
                write!(f, "mark {node}: {}", [&labels[..], taints].concat().join(" "))
            }
            Self::UploadConfig { .. } => write!(f, "kubeadm init phase upload-config"),
            Self::PlanUpgrade { .. } => write!(f, "kubeadm upgrade plan"),
            Self::SnapshotBefore { .. } => write!(f, "etcdctl snapshot save"),
            Self::Cordon { nodes } => write!(f, "kubectl cordon {}", nodes.join(" ")),
            Self::Drain { nodes } => write!(f, "kubectl drain {}", nodes.join(" ")),
            Self::Uncordon { nodes } => write!(f, "kubectl uncordon {}", nodes.join(" ")),
            Self::UncordonOthers { except } => {
                write!(f, "kubectl uncordon the nodes that caulk has cordoned")?;
                if except.is_empty() { Ok(()) } else { write!(f, ", but {}", except.join(" ")) }
            }
            Self::UpgradeCluster { version, .. } => {
                write!(f, "kubeadm upgrade apply {version} --yes")
            }
            Self::UpgradeNode { .. } => write!(f, "kubeadm upgrade node"),
            Self::ReplacePrograms { .. } => write!(f, "replace kubeadm, kubelet and kubectl"),
            Self::RemoveKubelet => write!(f, "remove kubeadm, kubelet and kubectl"),
            Self::LinkRootfs { cluster, .. } => {
                write!(f, "link /var/lib/sealos/data/{cluster}/rootfs to the rootfs")
            }
            Self::IssueKubeconfig { hours, .. } => {
                write!(f, "issue a kubeconfig that is valid for {hours} h")
            }
            Self::RestartKubelet { .. } | Self::RegisterNodeAgain => {
                write!(f, "restart the kubelet")
            }
            Self::IssueApiCertificate => write!(f, "kubeadm init phase certs apiserver"),
            Self::NoteUnreadyWorkloads { .. } => write!(f, "note the workloads that are not ready"),
            Self::AwaitWorkloads { .. } => write!(f, "wait for the workloads that were ready"),
            Self::RequireQuorum { .. } => {
                write!(f, "check that etcd has a quorum without this master")
            }
            Self::Reboot { .. } => write!(f, "systemctl reboot"),
            Self::AwaitNode { node, .. } => write!(f, "wait for {node} to be Ready"),
            Self::DrainForRemoval { node } => write!(f, "kubectl drain {node}"),
            Self::RemoveEtcdMember { node, .. } => write!(f, "etcdctl member remove {node}"),
            Self::DeleteNode { node } => write!(f, "kubectl delete node {node}"),
            Self::Reset => write!(f, "kubeadm reset"),
            Self::RemoveServices { .. } => write!(f, "remove the balancer and the registry"),
            Self::RunSavedScripts { phase, .. } => write!(f, "run the {phase} scripts"),
            Self::UnpackSnapshot { .. } => write!(f, "etcdutl snapshot restore"),
            Self::StopControlPlane => write!(f, "stop the static Pods"),
            Self::ReplaceEtcdData { data_dir, stamp } => {
                write!(f, "move the old data to {data_dir}/member-before-{stamp}, and the new in")
            }
            Self::StartControlPlane { .. } => write!(f, "start the static Pods"),
            Self::AwaitApiServer => write!(f, "wait for /readyz"),
            Self::RenewCertificates { .. } => write!(f, "kubeadm certs renew all"),
            Self::IssueKubeletCertificate { node, .. } => {
                write!(f, "kubeadm kubeconfig user --client-name system:node:{node}")
            }
            Self::InstallKubeletCertificate => {
                write!(f, "install the certificate, and restart the kubelet")
            }
            Self::RestartControlPlane => {
                write!(f, "restart the API server, the controller manager and the scheduler")
            }
        }
    }
}

/// The logs that explain a failed line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    /// Of caulk's balancer, its registry and keepalived.
    Services,
    /// Of the registry that a sealos rootfs runs.
    RootfsRegistry,
    Runtime,
    /// Of the runtime, the kubelet, and the static Pods that do not run.
    Node,
}

impl Diagnosis {
    pub fn program(self, paths: &NodePaths) -> Program {
        self.script().program(paths)
    }

    fn script(self) -> Script {
        let units: &[&str] = match self {
            Self::Services => &["caulk-balancer", "caulk-registry", "caulk-vip"],
            Self::RootfsRegistry => &["registry"],
            Self::Runtime => &["caulk-balancer", "containerd", "docker"],
            Self::Node => &["caulk-balancer", "containerd", "docker", "kubelet"],
        };
        let script = Script::with(LOGS).call_with("show_unit_logs", units);
        script.call_if(self == Self::Node, "show_static_pod_logs")
    }
}
