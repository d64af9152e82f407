//! Keeps two operators apart.
//!
//! A run holds the lease of each host that it changes, and of the masters that keep the record.
//! Each such host remembers the run, so an operator whose record lacks that run is found out.

mod heartbeat;
mod standing;

use std::collections::BTreeSet;
use std::time::Duration;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{ErrorKind, Host, RunMark, Stop, Tenure};
use caulk_image::Digest;
use caulk_spec::Record;
use caulk_spec::record::{HostId, Revision};

pub(crate) use self::heartbeat::Heartbeat;
use crate::Cluster;
use crate::cluster::random_hex;
use crate::fleet::{Fleet, Loss};

/// A lease that was not renewed for this long is anyone's to take.
const TERM: Duration = Duration::from_secs(90);

impl Cluster<'_> {
    /// The same for all who are kept apart by the lock on the cluster's folder, and for nobody else.
    fn seat(&self) -> String {
        let folder = self.folder.path();
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let seat = format!("{}\n{}", self.context.machine, folder.display());
        Digest::of(seat.as_bytes()).hex()[..16].to_owned()
    }

    fn is_own(&self, holder: &str) -> bool {
        holder.split_once('.').is_some_and(|(seat, _)| seat == self.seat())
    }
}

impl Fleet {
    /// Takes the leases of those of `hosts` that answered, and keeps them until it is dropped. A
    /// host that fails to give its lease is lost.
    pub(crate) fn take_leases(
        &mut self,
        cluster: &Cluster<'_>,
        hosts: &BTreeSet<HostId>,
        stop: &Stop,
    ) -> Result<(), Diagnostics> {
        if cluster.record.is_local() {
            return Ok(());
        }
        let (layout, holder) = (cluster.layout(), format!("{}.{}", cluster.seat(), random_hex(8)?));
        let seen = self.seen.clone();
        let take = |id: HostId, host: &mut Host| {
            let generation = seen.get(&id).map_or(0, |seen| seen.lease.generation) + 1;
            let (root, holder) = (layout.root.clone(), format!("{holder}.{}", id.0));
            host.take_lease(
                Tenure { root, generation, holder, run: None },
                &cluster.context.operator,
            )
        };
        let mut contested = BTreeSet::new();
        for (id, taken) in self.ask(hosts, take) {
            match taken {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Fenced => _ = contested.insert(id),
                Err(error) => self.lose(id, Loss::from(error).of(&cluster.record.hosts[&id])),
            }
        }
        if !contested.is_empty() {
            return Err(self.explain_contest(cluster, &contested, &holder).into());
        }
        self.heartbeat = Some(Heartbeat::start(self, cluster, stop)?);
        Ok(())
    }

    /// Where the holder of a contested lease is this very run, two hosts share one folder.
    fn explain_contest(
        &mut self,
        cluster: &Cluster<'_>,
        contested: &BTreeSet<HostId>,
        own: &str,
    ) -> Diagnostic {
        let (root, hosts) = (cluster.layout().root, &cluster.record.hosts);
        let holders = self.ask(contested, |_, host| host.observe(&root).ok()?.lease.holder);
        let twins = holders.into_iter().find_map(|(id, holder)| {
            let other = holder?.id.strip_prefix(own)?.strip_prefix('.')?.parse().ok()?;
            Some((hosts.get(&HostId(other))?, &hosts[&id]))
        });
        match twins {
            Some((first, second)) => Diagnostic::error(format!(
                "{first} and {second} are the same host, or share the folder {root}"
            ))
            .help("list each host once, and give it a dataRoot on a disk of its own"),
            None => Diagnostic::error("another operator has just begun to change the cluster")
                .help("wait for them, and try again"),
        }
    }

    /// From now on, each leased host that gets a request remembers the run, and counts the request.
    pub(crate) fn name_run(&mut self, record: &Record) {
        let Some(run) = record.runs.last() else { return };
        let (first, seen) = (Revision::start_of(run.serial).0 + 1, self.seen.clone());
        for (id, host) in self.hosts() {
            let found = seen.get(&id).and_then(|seen| seen.lease.revision).unwrap_or(0);
            let mark = RunMark::new(run.to_string(), found, first);
            host.tenure().iter_mut().for_each(|tenure| tenure.run = Some(mark.clone()));
        }
    }

    /// One that cannot be given back runs out by itself.
    pub(crate) fn free_leases(&mut self) {
        self.heartbeat = None;
        let leased = self.hosts().filter_map(|(id, host)| host.tenure().is_some().then_some(id));
        let leased = leased.collect();
        self.ask(&leased, |_, host| {
            host.heed(None);
            _ = host.free_lease();
            *host.tenure() = None;
        });
    }
}
