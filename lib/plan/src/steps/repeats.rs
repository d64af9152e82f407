//! Lines that may run a second time, because the master that they ran on is not there to resume them.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_spec::record::{HostState, RunId, StepKind};
use caulk_spec::{MASTER, Record};

use crate::builder::Builder;
use crate::{Inputs, Plan, Repeat, Step};

pub(crate) fn find(inputs: Inputs<'_>, plan: &Plan) -> Vec<Repeat> {
    let record = inputs.record;
    let steps = || plan.steps.iter().filter(|step| runs_users_lines_on_any_master(step));
    let mut repeats: Vec<Repeat> = steps().filter_map(|step| moved(record, step)).collect();
    // A run was in one step when its operator was lost, and that is the first one that is left.
    let unasked = record.hosts.iter().find(|(id, host)| {
        !inputs.answers(**id)
            && may_have_noted_a_step(record, host)
            && record.host_spec(**id).is_none_or(|host| host.has_role(MASTER))
    });
    if let Some(((_, host), step)) = unasked.zip(steps().next())
        && repeats.is_empty()
    {
        repeats.push(repeat(record, step, host, None));
    }
    repeats
}

fn moved(record: &Record, step: &Step) -> Option<Repeat> {
    let task = step.tasks.first()?;
    let earlier = record.attempt(&task.key).filter(|it| it.host != task.host())?;
    let lines = earlier.lines_done + usize::from(earlier.job.is_some());
    let host = record.hosts.get(&earlier.host).filter(|_| lines > 0)?;
    Some(repeat(record, step, host, Some(lines)))
}

/// Whether the host's notes are unread, and no master has run a user's step since they were due.
fn may_have_noted_a_step(record: &Record, host: &HostState) -> bool {
    let of_cluster = record.steps.iter().filter(|(key, _)| key.host.is_none());
    let serials = of_cluster.flat_map(|(_, state)| {
        let attempt = state.attempt.as_ref().map(|attempt| attempt.serial);
        attempt.or(state.success.as_ref().map(|success| success.serial))
    });
    let latest = serials.max().unwrap_or(0);
    host.unread_notes.iter().filter_map(|it| RunId::at_start_of(it)).any(|it| it.serial >= latest)
}

fn repeat(record: &Record, step: &Step, from: &HostState, lines: Option<usize>) -> Repeat {
    let to = step.tasks.iter().map(|task| record.hosts[&task.host()].to_string());
    Repeat { title: step.title.clone(), from: from.to_string(), to: to.collect(), lines }
}

/// A task that resumes learns how such a line ended. One that starts over does not.
pub(crate) fn warn_of_unseen_lines(record: &Record, out: &mut Builder) {
    let mut notes = Vec::new();
    let mut keys = HashSet::new();
    for step in &out.plan.steps {
        // Where several steps have one key, only the first can be what an earlier run was at.
        let first = step.tasks.iter().filter(|task| keys.insert(task.key.clone()));
        for task in first.filter(|task| task.attempt.job.is_none()) {
            let unseen = record.attempt(&task.key).filter(|earlier| earlier.job.is_some());
            if let Some(host) = unseen.and_then(|earlier| record.hosts.get(&earlier.host)) {
                let title = &step.title;
                let message = format!(
                    "{title} starts over, and the outcome of its last line on {host} is unknown"
                );
                notes.push(Diagnostic::warning(message).help("`caulk logs` shows its output"));
            }
        }
    }
    notes.into_iter().for_each(|note| out.warn(note));
}

fn runs_users_lines_on_any_master(step: &Step) -> bool {
    matches!(step.kind, StepKind::Run | StepKind::Launch | StepKind::Delete | StepKind::Plugin)
        && step
            .tasks
            .iter()
            .any(|task| task.key.host.is_none() && !task.remaining_lines().is_empty())
}
