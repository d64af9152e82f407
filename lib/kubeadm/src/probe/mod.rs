//! Questions for a node, which change nothing on it, and the parsers of its answers.

mod certificates;
mod cluster;
mod etcd;
mod reach;
mod registry;
mod status;
mod support;
mod volumes;

use caulk_base::Diagnostic;
use caulk_spec::Program;

pub use self::certificates::{Certificate, Certificates};
pub use self::cluster::{AdminKubeconfig, ApiIsReady, Kubeconfig, Nodes, StoredConfig};
pub use self::etcd::{
    EndpointStatus, EtcdIsHealthy, EtcdMember, EtcdStatus, ListedMember, OwnEtcdMember,
};
pub use self::reach::{AddressIsTaken, DismissStandIn, Endpoint, Knock, Response, StandIn};
pub use self::registry::{
    ImageSettings, RegistryContents, StoredBlob, StoredImages, WorkloadObjects,
};
pub use self::status::{ListedNode, NodeReport, SavedSnapshot, Status};
pub use self::support::{Excerpt, Listing, VitalSigns, Vitals};
pub use self::volumes::{LocalVolume, LocalVolumes, VolumeDirectories, VolumeDirectory};
use crate::NodePaths;
use crate::script::{PROBES, Script};

pub trait Probe: Sync {
    type Answer: Send;

    /// Completes "cannot …", for when its program fails.
    const PURPOSE: &'static str;

    fn program(&self, paths: &NodePaths) -> Program;

    fn parse(&self, output: &str) -> Result<Self::Answer, Diagnostic>;
}

/// What a master prints for a backup. It may be too large to hold in memory.
#[derive(Clone, Copy, Debug)]
pub enum Download {
    /// A snapshot of etcd.
    Snapshot,
    /// A tar of the contents of the `certificatesDir`.
    Certificates,
}

impl Download {
    /// Completes "cannot …".
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Snapshot => "take a snapshot",
            Self::Certificates => "read its certificates and keys",
        }
    }

    pub fn program(self, paths: &NodePaths) -> Program {
        let function = match self {
            Self::Snapshot => "print_snapshot",
            Self::Certificates => "print_pki",
        };
        call(function, paths)
    }
}

fn call(function: &'static str, paths: &NodePaths) -> Program {
    Script::with(PROBES).call(function).program(paths)
}
