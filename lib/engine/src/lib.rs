//! Observes hosts, executes a Plan and keeps the Record. Internal to caulk.
//!
//! Every change takes one road: a [`Request`] edits the recorded Spec, [`Cluster::propose`] plans
//! it against the hosts, and [`Proposal::execute`] carries that plan out.

mod adhoc;
mod apps;
mod catalog;
mod cluster;
mod conduct;
mod context;
mod draws;
mod drift;
mod execute;
mod fleet;
mod foreign;
mod kept;
pub mod kubernetes;
mod lease;
mod logs;
mod progress;
mod proposal;
pub mod report;
mod request;
mod secrets;
mod storage;

pub use adhoc::HostChoice;
pub use apps::ApiServerReport;
pub use caulk_host::{Stop, WhenRunning};
pub use cluster::{Cluster, pinned_images};
pub use conduct::{Conduct, Share};
pub use context::Context;
pub use kept::{FetchRequest, Found};
pub use progress::{HostOutcome, HostResult, Observer, Progress, Stream};
pub use proposal::{Mode, Proposal};
pub use request::{
    AdoptRequest, ApplyRequest, EnvRequest, ImageArgument, Request, RunImage, RunRequest,
};
