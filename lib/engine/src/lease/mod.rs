//! Keeps two operators apart.
//!
//! A run holds the lease of each host that it changes, and of the masters that keep the record.
//! Each such host remembers the run, so an operator whose record lacks that run is found out.

mod heartbeat;
mod standing;

use std::collections::BTreeSet;
use std::time::Duration;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{ErrorKind, Host, Stop, Tenure};
use caulk_image::Digest;
use caulk_spec::record::{HostId, RunId};

pub(crate) use self::heartbeat::Heartbeat;
use crate::cluster::random_hex;
use crate::fleet::{Fleet, Loss};
use crate::{Cluster, Observer, Progress};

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
    /// host that fails to give its lease is lost. Jobs that another operator left are waited for.
    pub(crate) fn take_leases(
        &mut self,
        cluster: &Cluster<'_>,
        hosts: &BTreeSet<HostId>,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        if cluster.record.is_local() {
            return Ok(());
        }
        let (layout, holder) = (cluster.layout(), format!("{}.{}", cluster.seat(), random_hex(8)?));
        let seen = self.seen.clone();
        let take = |id: HostId, host: &mut Host| {
            let generation = seen.get(&id).map_or(0, |seen| seen.lease.generation) + 1;
            let (root, holder) = (layout.root.clone(), holder.clone());
            host.take_lease(
                Tenure { root, generation, holder, run: None },
                &cluster.context.operator,
            )
        };
        let mut inherited = BTreeSet::new();
        let mut is_contested = false;
        for (id, taken) in self.ask(hosts, take) {
            match taken {
                Ok(before) => inherited.extend(before.filter(|it| !cluster.is_own(it)).map(|_| id)),
                Err(error) if error.kind() == ErrorKind::Fenced => is_contested = true,
                Err(error) => self.lose(id, Loss::from(error).of(&cluster.record.hosts[&id])),
            }
        }
        if is_contested {
            let message = "another operator has just begun to change the cluster";
            return Err(Diagnostic::error(message).help("wait for them, and try again").into());
        }
        self.heartbeat = Some(Heartbeat::start(self, cluster, stop)?);

        self.each(inherited.into_iter().map(|id| (id, id)), |host, id| {
            let (Some(host), name) = (host, cluster.record.hosts[&id].to_string()) else {
                return Ok(());
            };
            let text = "waiting for a line that another operator started";
            let mut waiting = || observer.progress(Progress::Remark { host: &name, text });
            host.heed(Some(stop));
            let waited = host.await_jobs(&layout.jobs(), &mut waiting);
            waited.map_err(|error| Diagnostic::from(error).context(&name))
        })
    }

    /// From now on, each leased host that gets a request remembers the run.
    pub(crate) fn name_run(&mut self, run: &RunId) {
        let tenures = self.hosts().filter_map(|(_, host)| host.tenure().as_mut());
        tenures.for_each(|tenure| tenure.run = Some(run.to_string()));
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
