//! What must be known before the registry can be pruned: what it holds, and what the cluster uses.

use std::collections::BTreeSet;

use caulk_base::Diagnostics;
use caulk_kubeadm::probe::StoredImages;
use caulk_spec::record::HostId;

use crate::kubernetes::{image_uses, remote};
use crate::{Observer, Proposal};

impl Proposal<'_> {
    pub(super) fn look_at_registry(&mut self, observer: &dyn Observer) -> Result<(), Diagnostics> {
        // A registry that is not caulk's is refused before any host is asked.
        self.replan()?;
        let nodes: BTreeSet<HostId> = self.cluster.record.members().map(|(id, _)| id).collect();
        self.log_in(&nodes, observer)?;
        let record = &self.cluster.record;
        let paths = self.layout.node_paths(record);
        let uses = image_uses(&mut self.fleet, record, &paths);
        let uses = uses.map_err(|cause| {
            let mut errors = Diagnostics::default();
            errors.extend(self.fleet.lost.values().map(|loss| loss.warning("also")));
            errors.push(cause.context("nothing is deleted, since it is not known what is in use"));
            errors
        })?;
        self.fleet.observed.image_uses = Some(uses);
        for (id, found) in self.fleet.ask(&nodes, |_, it| remote::ask(it, &StoredImages, &paths)) {
            let contents = found.map_err(|error| error.context(&record.hosts[&id]))?;
            self.fleet.observed.registries.insert(id, contents);
        }
        Ok(())
    }
}
