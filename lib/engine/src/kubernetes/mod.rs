//! Looking at Kubernetes and its hosts. Nothing here changes a node: that takes a plan.

mod backup;
mod certificates;
mod check;
mod kubeconfig;
mod naming;
mod nodes;
pub(crate) mod remote;
mod status;

pub(crate) use backup::SnapshotFile;
pub use backup::{Origin, back_up};
pub use certificates::{HostCertificate, certificates};
pub use check::{Check, CheckReport, Finding, Level, check};
pub use kubeconfig::kubeconfig;
pub use status::{EtcdMember, KubernetesStatus, NodeStatus, status};
