//! A restore, a rebuild, a renewal of certificates or a `maintain` that has begun and not finished.
//!
//! Nothing but this says which steps a later run may take as done.

use std::collections::BTreeSet;

use caulk_image::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fingerprint, HostId, Record, StepKey, StepKind};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maintenance {
    /// When its first run was planned.
    pub started: Timestamp,
    /// The number of the latest run that has worked on it.
    pub serial: u64,
    pub job: MaintenanceJob,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum MaintenanceJob {
    Restore {
        snapshot: Digest,
        /// The masters that are members of the restored etcd.
        masters: BTreeSet<HostId>,
        /// The latest revision of the old etcd. Every member must be given the same one.
        revision: u64,
        /// Whether an earlier restore, which this one replaces, had stopped the control plane.
        was_stopped: bool,
    },
    RenewCertificates,
    Maintain {
        /// It covers the batches, and what is done on their hosts.
        work: Fingerprint,
    },
    Rebuild {
        snapshot: Digest,
        /// The names of the Nodes of the masters that are gone.
        old_masters: Vec<String>,
    },
}

impl Record {
    /// Notes what the next run works on. Unless that resumes the unfinished job, the steps of the
    /// unfinished one are forgotten.
    pub fn begin_maintenance(&mut self, maintenance: Maintenance) {
        let is_resumed = self.maintenance.as_ref().is_some_and(|unfinished| {
            unfinished.started == maintenance.started && unfinished.job == maintenance.job
        });
        if !is_resumed {
            self.end_maintenance();
        }
        self.maintenance = Some(maintenance);
    }

    pub(super) fn end_maintenance(&mut self) {
        self.maintenance = None;
        self.steps.retain(|key, _| !key.kind.is_maintenance());
    }

    /// Whether a restore may have stopped a master's control plane, and not started it again.
    pub fn is_stopped_for_restore(&self) -> bool {
        let Some(MaintenanceJob::Restore { masters, was_stopped, .. }) =
            self.maintenance.as_ref().map(|maintenance| &maintenance.job)
        else {
            return false;
        };
        let has_begun_to_stop = |host: &HostId| {
            self.steps.contains_key(&StepKey::of_host(StepKind::StopControlPlane, *host))
        };
        let has_started = |host: &HostId| {
            self.success(&StepKey::of_host(StepKind::StartControlPlane, *host)).is_some()
        };
        (*was_stopped || masters.iter().any(has_begun_to_stop)) && !masters.iter().all(has_started)
    }
}
