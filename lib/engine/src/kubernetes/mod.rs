//! Looking after Kubernetes: checking hosts, and the work that no plan holds.

mod backup;
mod certificates;
mod check;
mod discover;
mod etcd;
mod kubeconfig;
pub(crate) mod naming;
pub(crate) mod remote;
mod sections;
mod status;
pub(crate) mod survey;
mod visit;

pub use backup::{Origin, Restore, RestoreRequest};
pub use certificates::Certificate;
pub use check::{Check, CheckReport, Finding, Level};
pub use status::{EtcdMember, KubernetesStatus, NodeStatus};
