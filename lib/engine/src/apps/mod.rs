//! Checks launches and deletions against the Kubernetes cluster that they act on.
//!
//! Each check runs twice. Planning runs it to list the data that would be lost. The executor runs
//! it again before each line, when the cluster is in the state that the line will find.

mod api;
mod causes;
mod definitions;
mod departures;
mod drift;
mod health;
mod identity;
mod inventory;
mod jobs;
mod kubeconfig;
mod ledger;
mod patches;
mod pending;
mod predict;
mod releases;
mod review;
mod survey;
mod tools;

use caulk_base::Diagnostic;
use caulk_host::HostError;

pub(crate) use self::api::{Access, Api};
pub(crate) use self::drift::Differences;
pub(crate) use self::health::{Look, run_checks};
pub(crate) use self::identity::{ClusterMatch, Slot};
pub(crate) use self::inventory::Inventory;
pub(crate) use self::jobs::is_refused;
pub(crate) use self::pending::{IN_PROGRESS, Pending};
pub(crate) use self::predict::Prediction;
pub(crate) use self::review::Verdict;
pub use self::survey::{ApiServerReport, api_servers, confirm_own_kubeconfig};

/// Why the cluster could not be queried, or why a line must not run.
pub(crate) enum Fault {
    /// The connection to the host failed, which may be worth a retry.
    Host(HostError),
    Cluster(Diagnostic),
}

type Result<T> = std::result::Result<T, Fault>;

impl From<HostError> for Fault {
    fn from(error: HostError) -> Self {
        Self::Host(error)
    }
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self::Cluster(error)
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Host(error) => error.into(),
            Fault::Cluster(error) => error,
        }
    }
}
