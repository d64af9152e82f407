//! Operations on a running Kubernetes that change no Spec: a restore, a renewal of certificates, and
//! work on its nodes.

mod maintain;
mod renew;
mod restore;

use caulk_base::Diagnostic;
use caulk_kubeadm::{Diagnosis, NodeOp, NodePaths};
use caulk_spec::record::{HostId, Maintenance, MaintenanceJob, StepKind};
use jiff::SignedDuration;
use serde_json::{Value, json};

pub(crate) use self::maintain::maintain;
pub(crate) use self::renew::renew_certificates;
pub(crate) use self::restore::restore;
use crate::builder::Builder;
use crate::{Inputs, Line, Operation, Reason, Rebuild, Task};

/// Whoever gives the command after this long means a new restore or renewal, and not the rest of one.
const RESUMED_FOR: SignedDuration = SignedDuration::from_hours(24);

/// While some masters may have the old data and some the new, only finishing or giving up is safe.
pub(crate) fn refuse_while_stopped(inputs: Inputs<'_>) -> Result<(), Diagnostic> {
    let is_allowed = matches!(inputs.goal.operation, Operation::Restore(_) | Operation::Reset);
    if is_allowed || !inputs.record.is_stopped_for_restore() {
        return Ok(());
    }
    Err(Diagnostic::error("an unfinished restore has stopped the control plane")
        .help("give `caulk restore` again to finish it"))
}

pub(crate) fn warn_of_unfinished(inputs: Inputs<'_>, out: &mut Builder) {
    let Some(Maintenance { serial, job, .. }) = &inputs.record.maintenance else { return };
    let (what, command) = match (job, &inputs.goal.operation) {
        (MaintenanceJob::Maintain { .. }, Operation::Maintain(_))
            if out.plan.maintenance.as_ref().is_some_and(|it| it.job == *job) =>
        {
            return;
        }
        (MaintenanceJob::Maintain { .. }, operation) if *operation != Operation::Reset => {
            ("maintenance of nodes, which may have left one cordoned,", "maintain")
        }
        (MaintenanceJob::Maintain { .. }, _)
        | (_, Operation::Reset)
        | (MaintenanceJob::Restore { .. }, Operation::Restore(_))
        | (MaintenanceJob::Rebuild { .. }, Operation::Rebuild(_))
        | (MaintenanceJob::RenewCertificates, Operation::RenewCertificates) => return,
        (MaintenanceJob::Restore { .. }, _) => ("restore", "restore"),
        (MaintenanceJob::Rebuild { .. }, _) => ("rebuild", "rebuild"),
        (MaintenanceJob::RenewCertificates, _) => ("renewal of certificates", "cert --renew"),
    };
    let warning = Diagnostic::warning(format!("the {what} in run {serial} was not finished"));
    out.warn(
        warning.help(format!("`caulk history {serial}` shows it; give `caulk {command}` again")),
    );
}

/// A rebuild is resumed however long ago it stopped, since beginning anew would need empty masters.
pub(crate) fn of_rebuild(inputs: Inputs<'_>, rebuild: &Rebuild) -> Maintenance {
    let Rebuild { snapshot, old_masters } = rebuild.clone();
    let job = MaintenanceJob::Rebuild { snapshot, old_masters };
    Job::new(inputs, inputs.record.maintenance.as_ref().filter(|it| it.job == job), job).maintenance
}

/// The unfinished job, if a command for the same job would go on with it. That is so only while it
/// is recent and no other run has come between, or while it has the control plane stopped.
fn resumable(inputs: Inputs<'_>) -> Option<&Maintenance> {
    let record = inputs.record;
    record.maintenance.as_ref().filter(|unfinished| {
        let is_recent = inputs.observed.now.duration_since(unfinished.started) < RESUMED_FOR;
        record.is_stopped_for_restore() || (is_recent && unfinished.serial == record.serial)
    })
}

/// Makes the tasks of one job, leaving out those that an earlier run of it has done.
struct Job<'a> {
    inputs: Inputs<'a>,
    maintenance: Maintenance,
    paths: NodePaths,
}

impl<'a> Job<'a> {
    /// `resumed` is the unfinished job that this one goes on with.
    fn new(inputs: Inputs<'a>, resumed: Option<&Maintenance>, job: MaintenanceJob) -> Self {
        let maintenance = Maintenance {
            started: resumed.map_or(inputs.observed.now, |resumed| resumed.started),
            serial: inputs.record.serial + 1,
            job: resumed.map_or(job, |resumed| resumed.job.clone()),
        };
        Self { inputs, maintenance, paths: inputs.layout.node_paths(inputs.record) }
    }

    fn builder(&self) -> Builder {
        let mut out = Builder::default();
        out.plan.maintenance = Some(self.maintenance.clone());
        out
    }

    fn is_done(&self, kind: StepKind, host: HostId) -> bool {
        !self.inputs.progress().is_due(&self.empty_task(kind, host))
    }

    /// The task that runs `act` on the host, unless it is done.
    fn task(&self, kind: StepKind, host: HostId, act: &NodeOp) -> Option<Task> {
        let mut task = self.empty_task(kind, host);
        task.lines = vec![Line::of(act, &self.paths)];
        if matches!(kind, StepKind::AwaitApiServer | StepKind::RestartControlPlane) {
            task.node.diagnosis = Some(Diagnosis::Node.program(&self.paths));
        }
        Some(task).filter(|task| self.inputs.progress().is_due(task))
    }

    fn empty_task(&self, kind: StepKind, host: HostId) -> Task {
        self.inputs.progress().on_host(kind, host, Reason::Requested, &self.step_inputs())
    }

    /// The start is among them, so no step of another job counts.
    fn step_inputs(&self) -> Value {
        json!([self.maintenance.started, self.maintenance.job])
    }
}
