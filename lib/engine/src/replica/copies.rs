//! Keeps the masters' copies up to date through a run.
//!
//! They get the record as the run begins, the journal before each step, and the record again at the
//! end. What happens within a step is noted beside each job, on that job's host.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_host::{ErrorKind, Host, HostError};
use caulk_image::Digest;
use caulk_spec::Record;
use caulk_spec::record::{HostId, RunId};

use super::images::{Listing, Master};
use super::{Stamp, replica_hosts};
use crate::catalog::StoreCatalog;
use crate::execute::{FanOut, Offer, files_in};
use crate::fleet::Fleet;
use crate::storage::{Folder, Shared};
use crate::{Cluster, Observer};

/// A master that has failed so often in a row is left alone until the run ends.
const MOST_FAILURES: u32 = 2;

pub(crate) struct Copies<'a> {
    /// Its place on a master.
    place: String,
    folder: Folder,
    run: RunId,
    /// The record as the run began.
    opening: Shared,
    masters: BTreeMap<HostId, Copy>,
    observer: &'a dyn Observer,
}

/// What one master is known to have.
#[derive(Clone)]
struct Copy {
    name: String,
    has_history: bool,
    /// The length of this run's journal.
    journal: Option<usize>,
    files: BTreeSet<Digest>,
    images: Option<String>,
    failures: u32,
}

impl<'a> Copies<'a> {
    /// For the run that `cluster` has begun, whose record was `before`. `None` for this machine.
    pub(crate) fn begin(
        cluster: &Cluster<'_>,
        before: &Record,
        fleet: &mut Fleet,
        observer: &'a dyn Observer,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(run) = cluster.record.runs.last().cloned() else { return Ok(None) };
        let hash = Shared::of(before, &cluster.credentials)?.hash();
        let mut masters = BTreeMap::new();
        for id in replica_hosts(&cluster.record) {
            if fleet.host(id).is_none_or(|host| host.held_lease().is_none()) {
                continue;
            }
            let stamp = fleet.seen.get(&id).and_then(|seen| seen.replica_stamp.as_ref());
            let is_current = stamp.is_some_and(|stamp| stamp.record.as_ref() == Some(&hash));
            let files = before.placed_files().filter(|_| is_current).map(|it| it.digest.clone());
            let copy = Copy {
                name: cluster.record.hosts[&id].to_string(),
                has_history: is_current,
                journal: None,
                files: files.collect(),
                images: stamp.and_then(|stamp| stamp.images.clone()),
                failures: 0,
            };
            masters.insert(id, copy);
        }
        let place = cluster.layout().replica();
        let folder = cluster.folder.clone();
        let opening = Shared::of(&cluster.record, &cluster.credentials)?;
        Ok(Some(Self { place, folder, run, opening, masters, observer }))
    }

    /// Before a step. It fails only if the lease is lost.
    pub(crate) fn catch_up(&mut self, fleet: &mut Fleet, record: &Record) -> Result<(), HostError> {
        let journal = self.folder.journal_text(self.run.serial)?;
        let files: BTreeSet<Digest> = record.placed_files().map(|it| it.digest.clone()).collect();
        let path = format!("{}/runs/{}.jsonl", self.place, self.run.serial);
        let is_due = |_, copy: &Copy| copy.failures < MOST_FAILURES;
        self.on_masters(fleet, "the record", is_due, |this, _, host, copy| {
            let rest = copy.journal.take().and_then(|length| journal.get(length..));
            match rest {
                Some(rest) => {
                    // The files go first, since the journal refers to them.
                    let new = this.folder.rendered_files(files.difference(&copy.files))?;
                    if !new.is_empty() {
                        host.put(&this.place, &new, &[])?;
                    }
                    copy.files.extend(files.iter().cloned());
                    host.append(&path, rest)?;
                }
                None => this.put(host, copy, &this.opening, &files, None)?,
            }
            copy.journal = Some(journal.len());
            Ok(())
        })
    }

    /// After a run that failed, images that have reached no host are left out.
    pub(crate) fn keep_images(
        &mut self,
        fleet: &mut Fleet,
        cluster: &Cluster<'_>,
        catalog: &StoreCatalog,
        fan_out: Option<&FanOut<'_>>,
        has_failed: bool,
    ) -> Result<(), HostError> {
        let usable = self
            .masters
            .iter()
            .filter(|(id, copy)| copy.failures < MOST_FAILURES && cluster.record.has_joined(**id));
        let listings: BTreeMap<_, _> =
            usable.map(|(id, _)| (*id, Listing::of(cluster, *id, has_failed))).collect();
        let is_due = |id: &HostId| self.masters[id].images != Some(listings[id].hash());
        let mut due: BTreeSet<HostId> = listings.keys().copied().filter(is_due).collect();

        // The master with the most images in place needs the least from here.
        let candidates = fan_out.map(|it| it.candidates(fleet)).unwrap_or_default().into_iter();
        let rank = |id: &HostId| (due.contains(id), Reverse(listings[id].placed()));
        let seed = candidates.filter(|id| listings.contains_key(id)).min_by_key(rank);

        let mut send =
            |fleet: &mut Fleet, masters: &BTreeSet<HostId>, offer: Option<&Offer<'_>>| {
                self.on_masters(
                    fleet,
                    "the images",
                    |id, _| masters.contains(&id),
                    |this, id, host, copy| {
                        copy.images = None;
                        let master = Master { id, host, name: &copy.name, offer };
                        listings[&id].send(cluster, catalog, master, this.observer)?;
                        copy.images = Some(listings[&id].hash());
                        Ok(())
                    },
                )
            };
        let Some((fan_out, seed)) = fan_out.zip(seed) else { return send(fleet, &due, None) };
        send(fleet, &due.take(&seed).into_iter().collect(), None)?;
        let folders = listings[&seed].folders(cluster);
        let files =
            fleet.host(seed).filter(|_| !due.is_empty()).map(|host| files_in(host, &folders));
        fan_out
            .offer(fleet, seed, files.unwrap_or_default(), |fleet, offer| send(fleet, &due, offer))
    }

    /// With the record as the run has left it.
    pub(crate) fn close(
        mut self,
        fleet: &mut Fleet,
        cluster: &Cluster<'_>,
    ) -> Result<(), HostError> {
        let record = &cluster.record;
        let shared = Shared::of(record, &cluster.credentials)?;
        let files = record.placed_files().map(|file| file.digest.clone()).collect();
        self.masters.retain(|id, _| record.has_joined(*id));
        self.masters.values_mut().for_each(|copy| copy.failures = 0);
        self.on_masters(
            fleet,
            "the record",
            |_, _| true,
            |this, _, host, copy| this.put(host, copy, &shared, &files, Some(shared.hash())),
        )
    }

    /// The journal goes before the record that needs it, and the stamp last.
    fn put(
        &self,
        host: &mut Host,
        copy: &mut Copy,
        shared: &Shared,
        files: &BTreeSet<Digest>,
        hash: Option<String>,
    ) -> Result<(), HostError> {
        let latest = self.run.serial;
        let first = if copy.has_history { latest } else { 1 };
        let mut parcel =
            self.folder.parcel(first..=latest, files.difference(&copy.files), shared)?;
        let pruned = [("files", files.iter().map(|digest| digest.hex().to_owned()).collect())];
        let stamp = Stamp { run: self.run.clone(), record: hash, images: copy.images.clone() };
        parcel.push(("stamp".parse().map_err(Diagnostic::from)?, format!("{stamp}\n").into()));
        host.put(&self.place, &parcel, &pruned)?;
        copy.has_history = true;
        copy.files = files.clone();
        Ok(())
    }

    /// A master that cannot keep its copy must not stop a run that may be meant to mend it.
    fn on_masters(
        &mut self,
        fleet: &mut Fleet,
        what: &str,
        is_due: impl Fn(HostId, &Copy) -> bool,
        act: impl Fn(&Self, HostId, &mut Host, &mut Copy) -> Result<(), HostError> + Sync,
    ) -> Result<(), HostError> {
        let due = self
            .masters
            .iter()
            .filter(|(id, copy)| is_due(**id, copy))
            .map(|(id, _)| *id)
            .collect();
        let results = fleet.ask(&due, |id, host| {
            let mut copy = self.masters[&id].clone();
            let mut result = act(self, id, host, &mut copy);
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::LinkLost) {
                result = act(self, id, host, &mut copy);
            }
            (copy, result)
        });
        for (id, (mut copy, result)) in results {
            match result {
                Ok(()) => copy.failures = 0,
                Err(error) if error.kind() == ErrorKind::Fenced => return Err(error),
                Err(error) if error.kind() == ErrorKind::Stopped => {}
                Err(error) => {
                    if copy.failures == 0 {
                        self.warn(&copy.name, what, error);
                    }
                    copy.failures += 1;
                }
            }
            self.masters.insert(id, copy);
        }
        Ok(())
    }

    fn warn(&self, master: &str, what: &str, error: HostError) {
        let warning = Diagnostic::from(error).into_warning();
        let warning = warning.context(format_args!("{master} has no current copy of {what}"));
        self.observer.notice(&warning.help("the next `caulk apply` that reaches it gives it one"));
    }
}

impl Fleet {
    /// Whether each master that has answered keeps exactly this record and its images.
    pub(crate) fn has_current_replicas(&self, cluster: &Cluster<'_>) -> Result<bool, Diagnostic> {
        let mut replicas = replica_hosts(&cluster.record);
        replicas.retain(|id| self.seen.contains_key(id) && cluster.record.has_joined(*id));
        if replicas.is_empty() {
            return Ok(true);
        }
        let hash = Shared::of(&cluster.record, &cluster.credentials)?.hash();
        let is_current = |id: &HostId| {
            self.seen[id].replica_stamp.as_ref().is_some_and(|stamp| {
                stamp.record.as_ref() == Some(&hash)
                    && (!cluster.options.keeps_images
                        || stamp.images == Some(Listing::of(cluster, *id, false).hash()))
            })
        };
        Ok(replicas.iter().all(is_current))
    }
}
