//! Decides when a cluster's state is a good one, which a rollback may return to.

use caulk_base::Diagnostic;
use caulk_plan::{Goal, Observed, Operation};
use caulk_spec::Record;
use caulk_spec::record::{Event, GoodState, StepKey, StepKind};

use crate::Cluster;
use crate::catalog::StoreCatalog;
use crate::proposal::planner_inputs;

impl Cluster<'_> {
    /// The number of the latest run, which is 0 for a new cluster.
    pub fn latest_run(&self) -> u64 {
        self.record.serial
    }

    /// The last good run, if an update of images, env or files has been begun since.
    pub fn run_before_unfinished_update(&self) -> Option<u64> {
        let last = self.record.good_states.last().map(GoodState::run);
        last.filter(|_| !self.record.is_at_last_good_state())
    }

    /// Whether all that the Spec asks of images other than the rootfs has succeeded. A run of only
    /// some images can succeed while another has failed or is still to do.
    pub(crate) fn has_finished_its_images(&self, catalog: &StoreCatalog) -> bool {
        let record = &self.record;
        let is_of_image =
            |key: &StepKey| key.image.as_ref().is_some_and(|id| !record.is_rootfs(id));
        // An app has a key of the kind `Ready` only until it has been seen ready.
        let is_open = |key: &StepKey| key.kind == StepKind::Ready || record.attempt(key).is_some();
        if record.steps.keys().any(|key| is_of_image(key) && is_open(key)) {
            return false;
        }
        let mut goal = Goal::for_all(Operation::Converge, record);
        goal.images.retain(|id| !record.is_rootfs(id));
        goal.hosts.clear();
        let observed = Observed::default();
        let layout = self.layout();
        let plan = caulk_plan::plan(planner_inputs(self, &goal, &observed, catalog, &layout));
        plan.is_ok_and(|plan| !plan.tasks().any(|task| is_of_image(&task.key)))
    }

    /// The record that a request edits. It gains the present state if that is good and was not
    /// stored: the first release stored none, and a run can be cut off just after its last step.
    pub(crate) fn record_with_present_state(
        &self,
        catalog: &StoreCatalog,
    ) -> Result<Record, Diagnostic> {
        let mut record = self.record.clone();
        if !record.is_new()
            && !record.is_at_last_good_state()
            && self.has_latest_run_succeeded()?
            && self.has_finished_its_images(catalog)
        {
            record.keep_good_state();
        }
        Ok(record)
    }

    fn has_latest_run_succeeded(&self) -> Result<bool, Diagnostic> {
        let journal = self.folder.run(self.record.serial)?;
        Ok(journal.iter().any(|entry| matches!(entry.event, Event::Ended { succeeded: true, .. })))
    }
}
