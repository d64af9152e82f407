//! Lines that may run a second time, because the master that they ran on is not there to resume them.

use caulk_base::Diagnostic;
use caulk_spec::MASTER;
use caulk_spec::record::{HostState, RunId, StepKind};

use crate::planner::Planner;
use crate::{Repeat, Step};

impl Planner<'_> {
    pub(crate) fn find_repeats(&mut self) {
        let record = self.record();
        let steps = || self.plan.steps.iter().filter(|step| runs_users_lines_on_any_master(step));
        let mut repeats: Vec<Repeat> = steps().filter_map(|step| self.moved(step)).collect();
        // A run was in one step when its operator was lost, and that is the first one that is left.
        let unasked = record.hosts.iter().find(|(id, host)| {
            self.inputs.unreachable.contains(id)
                && self.may_have_noted_a_step(host)
                && record.host_spec(**id).is_none_or(|host| host.has_role(MASTER))
        });
        if let Some(((_, host), step)) = unasked.zip(steps().next())
            && repeats.is_empty()
        {
            repeats.push(self.repeat(step, host, None));
        }
        self.plan.repeats = repeats;
    }

    fn moved(&self, step: &Step) -> Option<Repeat> {
        let task = step.tasks.first()?;
        let earlier = self.record().attempt(&task.key).filter(|it| it.host != task.host())?;
        let lines = earlier.lines_done + usize::from(earlier.job.is_some());
        let host = self.record().hosts.get(&earlier.host).filter(|_| lines > 0)?;
        Some(self.repeat(step, host, Some(lines)))
    }

    /// Whether the host's notes are unread, and no master has run a user's step since they were due.
    fn may_have_noted_a_step(&self, host: &HostState) -> bool {
        let of_cluster = self.record().steps.iter().filter(|(key, _)| key.host.is_none());
        let serials = of_cluster.flat_map(|(_, state)| {
            let attempt = state.attempt.as_ref().map(|attempt| attempt.serial);
            attempt.or(state.success.as_ref().map(|success| success.serial))
        });
        let latest = serials.max().unwrap_or(0);
        host.unread_notes
            .iter()
            .filter_map(|it| RunId::at_start_of(it))
            .any(|it| it.serial >= latest)
    }

    fn repeat(&self, step: &Step, from: &HostState, lines: Option<usize>) -> Repeat {
        let to = step.tasks.iter().map(|task| self.record().hosts[&task.host()].to_string());
        Repeat { title: step.title.clone(), from: from.to_string(), to: to.collect(), lines }
    }

    /// A task that resumes learns how such a line ended. One that starts over does not.
    pub(crate) fn note_unseen_lines(&mut self) {
        let record = self.record();
        let mut notes = Vec::new();
        for step in &self.plan.steps {
            for task in step.tasks.iter().filter(|task| task.attempt.job.is_none()) {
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
        notes.into_iter().for_each(|note| self.warn(note));
    }
}

fn runs_users_lines_on_any_master(step: &Step) -> bool {
    matches!(step.kind, StepKind::Run | StepKind::Launch | StepKind::Delete | StepKind::Plugin)
        && step
            .tasks
            .iter()
            .any(|task| task.key.host.is_none() && !task.remaining_lines().is_empty())
}
