//! Looking at Kubernetes and its hosts. Nothing here changes a node: that takes a plan.

mod backup;
mod certificates;
mod check;
mod image_uses;
mod kubeconfig;
mod naming;
mod nodes;
pub(crate) mod remote;
mod status;

pub use backup::{Origin, SnapshotFile, back_up};
pub use certificates::{HostCertificate, certificates};
pub use check::{Check, CheckReport, Finding, Level, check};
pub(crate) use image_uses::image_uses;
pub use kubeconfig::kubeconfig;
pub(crate) use status::status_and_fleet;
pub use status::{EtcdMember, KubernetesStatus, LatestSnapshot, NodeStatus, status};
