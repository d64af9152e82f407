//! What `plan`, `status` and `history` show. As JSON these types are a public format: fields may
//! be added, and none changes its meaning. No secret value is in them.

mod history;
mod plan;
mod status;

pub(crate) use history::require_run;
pub use history::{RunReport, TaskRun, history, run};
pub use plan::{
    DriftKind, DriftReport, FileReport, GrantReport, PlanReport, RemovalReport, StepReport,
    TaskReport,
};
pub use status::{AppStatus, HostStatus, ImageStatus, Problem, State, Status, status};

pub use crate::foreign::ForeignFiles;

pub(crate) const VERSION: u32 = 1;
