//! What is remembered of one step.

use std::ops::Range;

use caulk_base::RelPath;
use caulk_image::Digest;
use serde::{Deserialize, Serialize};

use super::{HostId, Revision};
use crate::is_default;

/// Names a step from one run, and one caulk, to the next.
///
/// Keys sort by host first, so that all of a host's steps are found at once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepKey {
    /// `None` for a step that any one master can do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host: Option<HostId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub app: Option<String>,
    pub kind: StepKind,
    /// The file on the host, for a step that is about one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<String>,
}

/// These names are stored, and shown in JSON. New ones go last, since the order sorts the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StepKind {
    /// Marks a host as this cluster's.
    Join,
    /// Writes `hostAliases`.
    Aliases,
    /// Places an image's files.
    Copy,
    /// Runs an image's command.
    Run,
    Launch,
    /// Undoes a launch.
    Delete,
    /// Takes an image's files off a host.
    Remove,
    /// Takes all that is the cluster's off a host.
    Release,
    /// Runs the Plugins that come before an installation or before hosts are added.
    Plugin,
    /// Lets the rootfs look at a new host.
    Check,
    /// Puts an image's container images in the registry.
    Stock,
    /// Sets up the balancer, the registry and the way to both.
    Services,
    /// Starts the registry that the rootfs brings.
    Registry,
    /// Lets the rootfs install the runtime and the kubelet.
    Prepare,
    /// Makes a host a node, with `kubeadm init` or `kubeadm join`.
    Enrol,
    /// Lets kubeadm check an upgrade, and saves etcd.
    Snapshot,
    /// Gives the cluster changed kubeadm settings.
    Configure,
    /// Cordons the nodes that are upgraded next, and moves their Pods off them.
    Drain,
    /// Brings a node to the rootfs and the settings.
    Upgrade,
    /// Issues an API server's certificate with other names.
    Certify,
    /// Ends a change of nodes: revokes join tokens, runs Plugins, and sets labels and taints.
    Settle,
    /// Takes a node out of Kubernetes and etcd.
    Evict,
    /// Takes Kubernetes off a host.
    Clean,
    /// Puts back files of an image that were changed on a host.
    Mend,
    /// Returns drained nodes to service.
    Uncordon,
    /// Deletes the Node and the etcd member that an earlier attempt to join has left.
    ClearNode,
    /// Makes a master's new etcd data from a snapshot, beside the old.
    UnpackSnapshot,
    StopControlPlane,
    ReplaceEtcdData,
    StartControlPlane,
    AwaitApiServer,
    /// Makes a worker register its Node again, which a snapshot may lack.
    RestartKubelet,
    RenewCertificates,
    /// Replaces a kubelet's client certificate, which has expired.
    RenewKubeletCertificate,
    RestartControlPlane,
    /// Makes a node forget the tags of container images that have been rebuilt.
    Untag,
    /// Rolls out the workloads whose Pods run an earlier image than their tag now means.
    RestartWorkloads,
    /// Puts back an app's objects that were deleted or changed.
    Repair,
    /// Waits for apps to be ready. Under an app's key, it only marks the app as not yet seen ready.
    Ready,
    /// Pushes an image's container images to the registry of a cluster that caulk did not make.
    Push,
    /// Gives the pull Secrets that launches have made the registry's login.
    UpdatePullSecrets,
    RemovePullSecrets,
    /// Opens a node's firewall to the other nodes and to the Pods.
    Firewall,
    /// Puts one of the Clusterfile's files on a node.
    WriteFile,
    RemoveFile,
    /// Restarts the programs of a master's control plane whose files have changed.
    Reload,
    /// Gives the masters of a running cluster a key, with which they do not yet encrypt.
    ShareKey,
    /// Makes an API server encrypt the Secrets that it writes.
    Encrypt,
    RewriteSecrets,
    /// Takes the earlier revisions of all objects out of a master's database.
    Defragment,
    /// Makes the API server refuse NetworkPolicies, or take them again.
    AdmissionPolicy,
    /// Makes the directories of a node's volumes.
    PrepareVolumes,
    /// Makes PersistentVolumes of them.
    PublishVolumes,
    /// Lets a released volume be bound again, by a claim of the name that it had.
    ReserveVolumes,
    /// Writes beside a volume's directory which claim it has served.
    NoteClaims,
    WithdrawVolumes,
    StartVip,
    StopVip,
    /// Drains a batch of nodes for `maintain`. Its key has the first of them.
    TakeOutOfService,
    /// Runs the user's command on a node, reboots it, and waits for it.
    Maintain,
    ReturnToService,
    /// Makes a master take snapshots of etcd on a timer.
    StartSnapshots,
    StopSnapshots,
    /// Leads a master's etcd from its peers' old addresses to their new ones.
    RedirectPeers,
    /// Puts a node's new address in its certificates and its files.
    Readdress,
    /// Tells etcd its members' new addresses.
    UpdateMembers,
    RemoveRedirects,
    /// Waits until a node reports its new address, and restarts its Pods on the host's network.
    AwaitAddress,
    FinishReaddress,
    /// Deletes from a host's registry what nothing uses. With no attempt, it only marks that as due.
    PruneRegistry,
}

impl StepKind {
    /// Whether it is part of a restore, of a renewal of certificates, or of `maintain`.
    pub fn is_maintenance(self) -> bool {
        matches!(
            self,
            Self::UnpackSnapshot
                | Self::StopControlPlane
                | Self::ReplaceEtcdData
                | Self::StartControlPlane
                | Self::AwaitApiServer
                | Self::RestartKubelet
                | Self::RenewCertificates
                | Self::RenewKubeletCertificate
                | Self::RestartControlPlane
                | Self::TakeOutOfService
                | Self::Maintain
                | Self::ReturnToService
        )
    }

    pub fn is_readdress(self) -> bool {
        matches!(
            self,
            Self::RedirectPeers
                | Self::Readdress
                | Self::UpdateMembers
                | Self::RemoveRedirects
                | Self::AwaitAddress
                | Self::FinishReaddress
        )
    }

    /// Whether it leaves something on a host that [`Self::Clean`] must take off.
    pub fn sets_up_node(self) -> bool {
        matches!(
            self,
            Self::Check
                | Self::Stock
                | Self::Services
                | Self::Firewall
                | Self::Registry
                | Self::Prepare
                | Self::Enrol
                | Self::Upgrade
                | Self::Certify
                | Self::WriteFile
                | Self::RemoveFile
                | Self::Reload
                | Self::PrepareVolumes
                | Self::StartVip
                | Self::StopVip
                | Self::StartSnapshots
                | Self::StopSnapshots
                | Self::RedirectPeers
        )
    }
}

impl StepKey {
    pub fn of_host(kind: StepKind, host: HostId) -> Self {
        Self { host: Some(host), image: None, app: None, kind, path: None }
    }

    pub fn of_cluster(kind: StepKind) -> Self {
        Self { host: None, image: None, app: None, kind, path: None }
    }

    pub fn of_image(kind: StepKind, image: &str, host: Option<HostId>) -> Self {
        Self { host, image: Some(image.to_owned()), app: None, kind, path: None }
    }

    pub fn of_app(kind: StepKind, image: &str, app: &str) -> Self {
        Self { app: Some(app.to_owned()), ..Self::of_image(kind, image, None) }
    }

    /// The keys of all of a host's own steps.
    pub fn all_of(host: HostId) -> Range<Self> {
        Self::of_host(StepKind::Join, host)..Self::of_host(StepKind::Join, HostId(host.0 + 1))
    }
}

/// A hash of a step's inputs. Its prefix says how they were hashed, so that a later caulk can
/// compare like with like and run nothing again by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn of(inputs: &serde_json::Value) -> Self {
        Self(format!("v1:{}", Digest::of(inputs.to_string().as_bytes()).hex()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepState {
    #[serde(default, skip_serializing_if = "is_default")]
    pub success: Option<Success>,
    /// Started after that success, and not finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: Option<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Success {
    pub serial: u64,
    pub host: HostId,
    /// The host's revision when the step had ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: Revision,
    pub fingerprint: Fingerprint,
    /// The fingerprint without what is the host's own, such as its env, for when that host has gone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub portable: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<PlacedFile>,
    /// The image that a copy left on its host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: Option<Digest>,
}

/// A file that was written over the image's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlacedFile {
    pub path: RelPath,
    pub mode: u32,
    pub digest: Digest,
    /// The lines that hold a secret, counted from 0. Whoever is later shown a diff may not know it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret_lines: Vec<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub serial: u64,
    pub host: HostId,
    /// Unlike a success's, this covers `--once` values: only the same run may resume.
    pub fingerprint: Fingerprint,
    /// Whether its files are in place.
    pub placed: bool,
    pub lines_done: usize,
    /// The job of the next line, if that was started and its end was not seen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub job: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<String>,
}

/// JSON's keys are strings, so the map of steps is stored as a list.
pub(super) mod as_list {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{StepKey, StepState};

    type Steps = BTreeMap<StepKey, StepState>;

    #[derive(Serialize, Deserialize)]
    struct Item<Key, State> {
        key: Key,
        state: State,
    }

    pub(crate) fn serialize<S: Serializer>(steps: &Steps, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(steps.iter().map(|(key, state)| Item { key, state }))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Steps, D::Error> {
        let items = Vec::<Item<StepKey, StepState>>::deserialize(from)?;
        Ok(items.into_iter().map(|item| (item.key, item.state)).collect())
    }
}
