//! A run from end to end: the leases, the steps, and storing the record here and on the masters.

use std::collections::BTreeMap;
use std::sync::Mutex;

use caulk_base::{Diagnostic, Diagnostics, random};
use caulk_host::{Compressor, Stop};
use caulk_plan::{Operation, Task};
use caulk_spec::record::{Event, HostChange, HostId, HostState};

use super::guard::Guard;
use super::node::Supplies;
use super::rollout::{Ending, Results};
use super::{Executor, FanOut, State, enter};
use crate::fleet::Fleet;
use crate::replica::{Copies, replica_hosts};
use crate::storage::{Folder, Journal};
use crate::{Observer, Progress, Proposal};

impl Proposal<'_> {
    /// The cluster must have been opened with `Cluster::lock`. Once `stop` is requested, nothing
    /// more is begun, and lines that are running are left to run.
    pub fn execute(mut self, stop: &Stop, observer: &dyn Observer) -> Result<(), Diagnostics> {
        if self.cluster.lock.is_none() {
            return Err(Diagnostic::error("the cluster was opened only to be looked at").into());
        }
        self.cluster.record.abandon(&self.plan.abandoned);
        if self.plan.via.is_empty() {
            self.cluster.record.forget_via(&self.intent.finished_images());
        }
        if !self.needs_run()? {
            if self.cluster.record != self.before {
                self.cluster.folder.save(&self.cluster.record, &self.cluster.credentials)?;
            }
            return Ok(self.forget_former_keys()?);
        }
        let supplies = Supplies::prepare(
            self.cluster.context,
            &self.plan,
            self.intent.snapshot.take(),
            &mut self.cluster.credentials,
        )?;
        self.lease(stop, observer)?;
        let mask = self.mask();
        let stored_output_mask = self.mask_for_stored_output();
        if let Some(shown) = observer.mask() {
            self.add_to_mask(shown);
        }
        let mut journal = self.begin(!stored_output_mask.is_empty())?;
        let record = &self.cluster.record;
        let request = &self.intent.description;
        observer.progress(Progress::Began { cluster: &record.name, run: record.serial, request });
        let mut copies = Copies::begin(&self.cluster, &self.before, &mut self.fleet, observer)?;

        let guard = Guard {
            runs_kubernetes: self.runs_kubernetes(),
            prediction: Mutex::new(std::mem::take(&mut self.prediction)),
            removals: &self.plan.removals,
            limits: &self.cluster.context.limits,
        };
        let cluster = &mut self.cluster;
        let client =
            (!cluster.record.is_local()).then(|| self.fleet.client().cloned()).transpose()?;
        let hosts = &cluster.record.hosts.iter().map(|(id, host)| (*id, host.clone())).collect();
        let fan_out = self.plan.seeds.clone().map(|seeds| FanOut {
            seeds,
            layout: cluster.layout(),
            caulk_folder: cluster.layout().node_paths(&cluster.record).caulk_delivery(),
            hosts,
            supplies: &supplies,
            observer,
        });
        if client.is_some() {
            compress_transfers(&mut self.fleet, &cluster.folder);
        }
        let executor = Executor {
            client,
            credentials: &cluster.credentials,
            identity: (cluster.record.id.clone(), cluster.record.name.to_string()),
            serial: cluster.record.serial,
            run: cluster.record.runs.last().cloned(),
            hosts,
            layout: cluster.layout(),
            salt: &cluster.credentials.template_seed,
            folder: &cluster.folder,
            catalog: &self.catalog,
            foreign: &self.foreign,
            supplies: &supplies,
            fan_out: fan_out.as_ref(),
            guard,
            mask,
            stored_output_mask,
            secret_lines: Mutex::default(),
            options: &cluster.options,
            stop,
            observer,
            state: Mutex::new(State { record: &mut cluster.record, journal: &mut journal }),
        };
        self.fleet.hosts().for_each(|(_, host)| host.set_stop(Some(stop)));
        let mut results = executor.roll_out(&self.plan, &mut self.fleet, copies.as_mut());
        if results.ending.is_none() {
            executor.note_objects_as_left(
                &self.plan,
                &results.succeeded,
                &self.objects,
                &mut self.fleet,
            );
        }
        drop(executor);

        observer.detail("storing the record, and giving back the leases");
        let closed = self.close(&mut results, &mut journal, copies, fan_out.as_ref(), hosts);
        observer.progress(Progress::Summary(&results.by_host(&self.plan, hosts)));
        let mut errors = results.into_errors();
        errors.extend(closed.err());
        errors.into_result().map(drop)
    }

    /// With nothing to do on hosts, a run is still needed to bring the masters' copies up to date,
    /// and to give back the leases of one that was cut off at its very end.
    fn needs_run(&mut self) -> Result<bool, Diagnostic> {
        let is_asked_for = !matches!(
            self.intent.goal.operation,
            Operation::Converge | Operation::Adopt | Operation::Remove | Operation::PruneRegistry
        );
        if is_asked_for || !self.plan.is_empty() {
            return Ok(true);
        }
        self.cluster.record.end_run();
        Ok(!(self.fleet.still_leased().is_empty()
            && self.fleet.has_current_replicas(&self.cluster)?))
    }

    fn lease(&mut self, stop: &Stop, observer: &dyn Observer) -> Result<(), Diagnostics> {
        let needed = self.plan.hosts();
        let record = &self.cluster.record;
        let mut hosts = &needed | &self.fleet.still_leased();
        hosts.extend(replica_hosts(record).into_iter().filter(|id| record.has_joined(*id)));
        // A line may still run where its step is not taken up again.
        hosts.extend(self.before.hosts_with_jobs());
        hosts.retain(|id| self.fleet.host(*id).is_some());
        observer.detail(&format!("taking leases: {}", hosts.len()));
        self.fleet.take_leases(&self.cluster, &hosts, stop)?;
        let resumed = self.plan.tasks().map(|task| &task.attempt);
        let used = hosts.iter().copied().filter(|id| self.before.hosts.contains_key(id)).collect();
        self.fleet.await_jobs(&self.cluster, &used, resumed, stop, observer)?;
        self.require_hosts(&needed, |id| hosts.contains(&id), Diagnostics::default(), observer)
    }

    fn begin(&mut self, has_secrets: bool) -> Result<Journal, Diagnostic> {
        let cluster = &mut self.cluster;
        let token = (!cluster.record.is_local()).then(|| random::hex(4)).transpose()?;
        let operator = token.as_ref().map(|_| cluster.context.operator.clone());
        cluster.record.begin_run(token);
        if let Some(maintenance) = self.plan.maintenance.clone() {
            cluster.record.begin_maintenance(maintenance);
        }
        // The journal is emptied first: a record must never be replayed with an older one.
        let mut journal =
            cluster.folder.start_run(cluster.record.serial, cluster.credentials.references())?;
        cluster.folder.save(&cluster.record, &cluster.credentials)?;
        let request = self.intent.description.clone();
        let digest = has_secrets.then(|| cluster.secrets().digest(&self.intent.goal.once));
        let secrets = Some(digest.unwrap_or_default());
        let began = Event::Began { request, operator, secrets, bundle: self.intent.bundle.clone() };
        enter(&mut cluster.record, &mut journal, began)?;
        self.fleet.name_run(&cluster.record);
        self.forget_former_keys()?;
        Ok(journal)
    }

    /// Once the record has a host's new address, another machine may come to have the old one.
    fn forget_former_keys(&mut self) -> Result<(), Diagnostic> {
        for host in self.cluster.record.hosts.values() {
            if let Some(HostChange::Address(before)) = &host.change {
                self.fleet.forget_former_key(&self.cluster, before, host)?;
            }
        }
        Ok(())
    }

    fn close(
        &mut self,
        results: &mut Results,
        journal: &mut Journal,
        mut copies: Option<Copies<'_>>,
        fan_out: Option<&FanOut<'_>>,
        hosts_before: &BTreeMap<HostId, HostState>,
    ) -> Result<(), Diagnostic> {
        let cluster = &mut self.cluster;
        let fleet = &mut self.fleet;
        let succeeded = results.has_succeeded();
        let ran_out = results.ending.is_none();
        // A host that has left has no lease to give back, and one that is down is not asked again.
        let has_left = |id: &HostId| hosts_before[id].leaving && !cluster.record.has_joined(*id);
        fleet.retain(|id| !has_left(&id) && !results.cut_off.contains(&id));
        if succeeded
            && !self.intent.ends_cluster()
            && cluster.has_finished_its_images(&self.catalog)
        {
            cluster.record.keep_good_state();
        }
        // Before the end is written, after which the same `run` would start afresh.
        if let Some(copies) = &mut copies
            && ran_out
            && cluster.options.keeps_images
            && !self.intent.ends_cluster()
            && copies.keep_images(fleet, cluster, &self.catalog, fan_out, !succeeded).is_err()
        {
            results.ending = Some(Ending::LostLease);
        }
        fleet.hosts().for_each(|(_, host)| host.set_stop(None));
        if ran_out {
            let finished_images =
                if succeeded { self.intent.finished_images() } else { Vec::new() };
            enter(&mut cluster.record, journal, Event::Ended { succeeded, finished_images })?;
        }
        if succeeded && self.intent.ends_cluster() {
            return cluster.folder.erase();
        }
        cluster.record.end_run();
        for (_, host) in
            hosts_before.iter().filter(|(id, _)| !cluster.record.hosts.contains_key(*id))
        {
            fleet.forget_key(cluster, host)?;
        }
        cluster.folder.save(&cluster.record, &cluster.credentials)?;
        if results.ending == Some(Ending::LostLease) {
            return Ok(());
        }
        let with_lines = self.plan.tasks().filter(|task| !task.lines.is_empty());
        fleet.tidy_jobs(cluster, &with_lines.map(Task::host).collect());
        // A restore or a renewal has not looked for drift, and must not take it for the new normal.
        if !self.intent.goal.operation.is_maintenance() {
            fleet.record_baseline(cluster, &(&self.plan.hosts() | &fleet.still_leased()));
        }
        Ok(copies.map_or(Ok(()), |copies| copies.close(fleet, cluster))?)
    }
}

/// The spool has no name, so it goes when the run ends, in whatever way.
fn compress_transfers(fleet: &mut Fleet, folder: &Folder) {
    let spool = (fleet.hosts().count() > 1).then(|| folder.scratch_file().ok()).flatten();
    let compressor = Compressor::new(spool.map(|file| file.into_file()));
    fleet.hosts().for_each(|(_, host)| host.set_compressor(&compressor));
}
