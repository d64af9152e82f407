//! What `plan`, `status` and `history` show. As JSON these types are a public format: fields may
//! be added, and none changes its meaning. No secret value is in them.

mod changes;
mod health;
mod history;
mod objects;
mod plan;
mod status;

pub use changes::{Action, Change};
pub use health::{Health, add_health, check_hosts};
pub(crate) use history::require_run;
pub use history::{RunReport, TaskRun, history, run};
pub use objects::ObjectReport;
pub use plan::{
    DriftKind, DriftReport, FileReport, GrantReport, PlanReport, RemovalReport, StepReport,
    TaskReport,
};
pub use status::{AppStatus, HostStatus, ImageStatus, Problem, State, Status, status};

pub use crate::foreign::ForeignFiles;

pub(crate) const VERSION: u32 = 1;
