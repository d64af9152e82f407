//! `readdress`: the record gets the hosts' new addresses, and the cluster is brought up to it.

use caulk_base::Diagnostic;
use caulk_plan::{Goal, Operation};
use caulk_spec::{Moves, Ssh};

use super::{Editor, Intent, joined};

impl Editor<'_> {
    pub(super) fn readdress(&mut self, moves: &[Moves], login: &Ssh) -> Result<Intent, Diagnostic> {
        self.want(self.spec_with(login))?;
        if self.record.readdress(moves)? && self.record.moved_nodes().next().is_some() {
            self.record.await_all_apps();
        }
        let mut goal = Goal::for_all(Operation::Converge, &self.record);
        // An image whose run has failed must not hold up the move, nor be tried again by it.
        let has_failed = |id: &&String| {
            !self.record.is_rootfs(id) && self.record.unfinished(id).next().is_some()
        };
        goal.skipped_images = goal.images.iter().filter(has_failed).cloned().collect();
        Ok(Intent {
            goal,
            description: format!("readdress {}", joined(moves)),
            ..Intent::default()
        })
    }
}
