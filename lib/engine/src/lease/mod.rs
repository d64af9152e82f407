//! Stops two operators from changing a cluster at the same time.
//!
//! A run holds the lease of each host that it changes, and of the masters that store the record.
//! Each such host remembers the run, which reveals an operator whose record lacks that run.

mod admission;
mod heartbeat;

use std::collections::BTreeSet;
use std::time::Duration;

use caulk_base::{Code, Diagnostic, Diagnostics, random};
use caulk_host::{ErrorKind, HeldLease, Host, RunRevision, Stop};
use caulk_image::Digest;
use caulk_spec::Record;
use caulk_spec::record::{HostId, Revision};

pub(crate) use self::heartbeat::Heartbeat;
use crate::Cluster;
use crate::fleet::{Fleet, Loss};

/// Anyone may take a lease that has not been renewed for this long.
const TERM: Duration = Duration::from_secs(90);

/// Identifies this machine and the cluster's folder on it. Processes with the same value
/// already exclude each other by the folder's lock, so they may take each other's leases.
fn operator_id(cluster: &Cluster<'_>) -> String {
    let folder = cluster.folder.path();
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let operator_id = format!("{}\n{}", cluster.context.machine, folder.display());
    Digest::of(operator_id.as_bytes()).hex()[..16].to_owned()
}

fn is_own(cluster: &Cluster<'_>, holder: &str) -> bool {
    holder.split_once('.').is_some_and(|(own, _)| own == operator_id(cluster))
}

impl Fleet {
    /// Takes the leases of those of `hosts` that answered, and holds them until the fleet is
    /// dropped. A host whose lease cannot be written is marked as lost.
    pub(crate) fn take_leases(
        &mut self,
        cluster: &Cluster<'_>,
        hosts: &BTreeSet<HostId>,
        stop: &Stop,
    ) -> Result<(), Diagnostics> {
        if cluster.record.is_local() {
            return Ok(());
        }
        let layout = cluster.layout();
        let holder = format!("{}.{}", operator_id(cluster), random::hex(8)?);
        let seen = self.seen.clone();
        let take = |id: HostId, host: &mut Host| {
            let generation = seen.get(&id).map_or(0, |seen| seen.lease.generation) + 1;
            let root = layout.root.clone();
            let holder = format!("{holder}.{}", id.0);
            host.take_lease(
                HeldLease { root, generation, holder, run: None },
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

    /// Explains why a lease was refused. If this very run holds it, two hosts share one data
    /// folder.
    fn explain_contest(
        &mut self,
        cluster: &Cluster<'_>,
        contested: &BTreeSet<HostId>,
        own: &str,
    ) -> Diagnostic {
        let root = cluster.layout().root;
        let hosts = &cluster.record.hosts;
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
            None => Diagnostic::coded(
                Code::Locked,
                "another operator has just begun to change the cluster",
            )
            .help("wait for them, and try again"),
        }
    }

    /// From now on, each leased host stores the run's ID with every request, and raises its
    /// revision.
    pub(crate) fn name_run(&mut self, record: &Record) {
        let Some(run) = record.runs.last() else { return };
        let first = Revision::start_of(run.serial).0 + 1;
        let seen = self.seen.clone();
        for (id, host) in self.hosts() {
            let found = seen.get(&id).and_then(|seen| seen.lease.revision).unwrap_or(0);
            let mark = RunRevision::new(run.to_string(), found, first);
            if let Some(held_lease) = host.held_lease() {
                held_lease.run = Some(mark);
            }
        }
    }

    /// Releases the leases. One that cannot be released expires by itself.
    pub(crate) fn free_leases(&mut self) {
        self.heartbeat = None;
        let leased =
            self.hosts().filter_map(|(id, host)| host.held_lease().is_some().then_some(id));
        let leased = leased.collect();
        self.ask(&leased, |_, host| {
            host.set_stop(None);
            _ = host.release_lease();
            *host.held_lease() = None;
        });
    }
}
