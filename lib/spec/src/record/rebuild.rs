//! Writing down that every master is gone, and that a backup has what they kept.

use super::{HostChange, HostId, Record, Revision, StepKey};

impl Record {
    /// Whether Kubernetes has been created, and none of its masters is left.
    pub fn has_lost_its_masters(&self) -> bool {
        self.kubernetes.is_some() && self.masters().next().is_none()
    }

    /// Forgets all that was on the masters, and returns their nodes' names. What was done in
    /// Kubernetes stays on record, since etcd comes back.
    pub fn forget_masters(&mut self) -> Vec<String> {
        self.end_maintenance();
        let mut names = Vec::new();
        let mut masters = Vec::new();
        for (id, host) in &mut self.hosts {
            let Some(node) = host.node.take_if(|node| node.is_master) else { continue };
            host.revision = Revision::default();
            host.unread_notes.clear();
            host.change = (!host.leaving).then_some(HostChange::Reinstalled);
            names.push(node.name);
            masters.push(*id);
        }
        masters.iter().for_each(|id| self.forget_steps(*id));
        let began_there =
            |key: &&StepKey| self.attempt(key).is_some_and(|it| masters.contains(&it.host));
        let unfinished: Vec<StepKey> = self.steps.keys().filter(began_there).cloned().collect();
        self.abandon(&unfinished);
        if let Some(state) = &mut self.kubernetes {
            let stays = |id: &HostId| !masters.contains(id);
            state.former_addresses.retain(|id, _| stays(id));
            state.in_service.retain(|id, _| stays(id));
            // The backup may be older than a worker's labels and taints, so they are set again.
            state.in_service.values_mut().for_each(|marks| *marks = Default::default());
        }
        names
    }
}
