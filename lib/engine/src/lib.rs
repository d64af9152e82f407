//! Observes hosts, executes a Plan and keeps the Record. Internal to caulk.
//!
//! Every change takes one road: a [`Request`] edits the recorded Spec, [`Proposal::new`] plans
//! it against the hosts, and [`Proposal::execute`] carries that plan out.

mod adhoc;
mod apps;
mod catalog;
mod cluster;
mod context;
mod drift;
mod execute;
mod fleet;
mod foreign;
mod good_state;
pub mod kubernetes;
mod lease;
mod logs;
mod options;
mod progress;
mod proposal;
mod replica;
pub mod report;
mod request;
mod secrets;
mod storage;
mod support;

pub use adhoc::{HostChoice, exec, upload};
pub use apps::{ApiServerReport, api_servers, confirm_own_kubeconfig};
pub use caulk_host::{Stop, WhenRunning, resolve_references};
pub use caulk_plan::{Share, rendered};
pub use cluster::{Cluster, PinnedImages, pinned_images};
pub use context::Context;
pub use logs::logs;
pub use options::RunOptions;
pub use progress::{HostOutcome, HostResult, Observer, Progress, Stream, TaskEnd};
pub use proposal::{Mode, Proposal};
pub use replica::{FetchRequest, Found, fetch};
pub use request::{
    AdoptRequest, ApplyRequest, EnvRequest, ImageArgument, MaintainRequest, RebuildRequest,
    Request, RestoreRequest, RollbackRequest, RunImage, RunRequest,
};
pub use secrets::Secrets;
pub use support::SupportFile;
