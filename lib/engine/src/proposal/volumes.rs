//! Looking at the local volumes, in the cluster and on their hosts.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::probe::{LocalVolumes, VolumeDirectories};
use caulk_plan::Operation;
use caulk_spec::Volume;
use caulk_spec::record::{HostId, StepKey, StepKind};

use crate::kubernetes::remote;
use crate::{Observer, Proposal};

impl Proposal<'_> {
    /// Returns whether the plan must be made again.
    pub(super) fn look_at_volumes(&mut self, observer: &dyn Observer) -> Result<bool, Diagnostics> {
        let operation = &self.intent.goal.operation;
        if operation.is_maintenance() || *operation == Operation::Adopt {
            return Ok(false);
        }
        let record = &self.cluster.record;
        let has_volumes = record.spec.hosts.iter().any(|host| !host.volumes.is_empty())
            || record.steps.contains_key(&StepKey::of_cluster(StepKind::PublishVolumes));
        // Others' volumes may be tied to a node too.
        let loses_node = self.plan.steps.iter().any(|step| step.kind == StepKind::Evict);
        if record.kubernetes.is_some() && !self.awaits_api() && (has_volumes || loses_node) {
            self.list_volumes(observer);
        }
        if has_volumes && self.intent.goal.operation.installs() {
            self.look_at_volume_directories()?;
        }
        Ok(has_volumes || self.fleet.observed.volumes.is_some())
    }

    fn list_volumes(&mut self, observer: &dyn Observer) {
        let record = &self.cluster.record;
        let paths = self.layout.node_paths(record);
        let failure = match self
            .fleet
            .ask_in_turn(record.masters(), |host| remote::ask(host, &LocalVolumes, &paths))
        {
            Ok(volumes) => return self.fleet.observed.volumes = Some(volumes),
            Err(Some((id, error))) => error.context(&record.hosts[&id]),
            Err(None) => Diagnostic::error("no master answers"),
        };
        observer.notice(
            &failure.into_warning().context("it is not known which claims use the volumes"),
        );
        self.objects.unknown.push("the volumes".to_owned());
    }

    fn look_at_volume_directories(&mut self) -> Result<(), Diagnostics> {
        let record = &self.cluster.record;
        let paths = self.layout.node_paths(record);
        let mut probes = BTreeMap::new();
        for id in record.hosts.keys().copied() {
            let volumes = record.host_spec(id).into_iter().flat_map(|host| &host.volumes);
            let directories: Vec<String> = volumes.flat_map(Volume::directories).collect();
            if !directories.is_empty() {
                probes.insert(id, VolumeDirectories(directories));
            }
        }
        let hosts: BTreeSet<HostId> = probes.keys().copied().collect();
        let mut problems = Diagnostics::default();
        for (id, found) in
            self.fleet.ask(&hosts, |id, host| remote::ask(host, &probes[&id], &paths))
        {
            let found = problems.keep(found.map_err(|error| error.context(&record.hosts[&id])));
            let keys = probes[&id].0.iter().map(|directory| (id, directory.clone()));
            self.fleet.observed.volume_directories.extend(keys.zip(found.unwrap_or_default()));
        }
        problems.into_result().map(drop)
    }
}
