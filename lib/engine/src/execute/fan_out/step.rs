//! Fanning out one step's files.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caulk_base::RelPath;
use caulk_host::{Contents, Seed, Transfer};
use caulk_image::{Digest, FileEntry, Platform};
use caulk_plan::Task;
use caulk_spec::record::{HostId, StepKind};

use super::{FanOut, LEAST_BYTES, Offer, SeedFiles, bytes, files_in};
use crate::Progress;
use crate::execute::Executor;
use crate::execute::freight::Freight;
use crate::fleet::Fleet;

/// A step's files, with the seed that is to hand them on.
pub(in crate::execute) struct Spread<'a> {
    fan_out: &'a FanOut<'a>,
    pub(in crate::execute) seed: HostId,
    /// The files for each platform, and the nodes other than the seed that get them.
    loads: Vec<(Freight<'a>, BTreeSet<HostId>)>,
}

impl Executor<'_> {
    /// Returns `None` if the tasks' files are best sent directly. `has_failed` tells the hosts that
    /// take no more part in the run.
    pub(in crate::execute) fn spread<'t>(
        &'t self,
        fleet: &mut Fleet,
        tasks: &[&'t Task],
        has_failed: impl Fn(HostId) -> bool,
    ) -> Option<Spread<'t>> {
        let fan_out = self.fan_out?;
        // The seed's task runs ahead of the others, which is harmless only if it has no lines.
        let only_carries = |task: &&Task| {
            matches!(task.key.kind, StepKind::Copy | StepKind::Stock) && task.lines.is_empty()
        };
        if !tasks.iter().all(only_carries) {
            return None;
        }
        // A host with no task most likely has the files already.
        let has_task = |id: &HostId| tasks.iter().any(|task| task.host() == *id);
        let candidates = fan_out.candidates(fleet).into_iter();
        let seed = candidates.filter(|id| !has_failed(*id)).min_by_key(has_task)?;

        let mut by_platform: BTreeMap<Option<&Platform>, (&Task, BTreeSet<HostId>)> =
            BTreeMap::new();
        for &task in tasks {
            let id = task.host();
            if id != seed && fan_out.seeds.nodes.contains(&id) {
                let platform = self.hosts[&id].platform.as_ref();
                by_platform.entry(platform).or_insert((task, BTreeSet::new())).1.insert(id);
            }
        }
        // Files that cannot be listed fail their tasks.
        let loads = by_platform.into_values().filter_map(|(task, hosts)| {
            let freight = self.freight(task).ok()??;
            (bytes(&freight.entries) >= LEAST_BYTES).then_some((freight, hosts))
        });
        let loads: Vec<_> = loads.collect();
        (!loads.is_empty()).then_some(Spread { fan_out, seed, loads })
    }
}

impl Spread<'_> {
    /// Has the seed serve the files while `work` runs. The seed's own task must have ended.
    pub(in crate::execute) fn offer(
        &self,
        fleet: &mut Fleet,
        work: impl FnOnce(&mut Fleet, Option<&Offer<'_>>),
    ) {
        let folders: Vec<_> = self.loads.iter().map(|(it, _)| it.folder.to_owned()).collect();
        let mut files =
            fleet.host(self.seed).map(|seed| files_in(seed, &folders)).unwrap_or_default();
        let outbox = self.fan_out.layout.outbox();
        let extra = self.wanted_by_several(fleet, &files);
        if !extra.is_empty() {
            files.extend(self.fill_outbox(fleet, &outbox, &extra));
        }
        let entries = self.loads.iter().flat_map(|(freight, _)| &freight.entries);
        let wanted = entries.filter_map(|entry| files.remove_entry(Seed::fetchable(entry)?.0));
        self.fan_out.offer(fleet, self.seed, wanted.collect(), work);

        if let Some(seed) = fleet.host(self.seed).filter(|_| !extra.is_empty()) {
            // If it stays, the next transfer to it or the host's removal clears it.
            _ = seed.remove(&[(Contents::Image, outbox)]);
        }
    }

    /// The files that the seed does not have and that several nodes lack, such as the programs of
    /// another architecture.
    fn wanted_by_several(
        &self,
        fleet: &mut Fleet,
        held: &SeedFiles,
    ) -> Vec<(&Freight<'_>, &FileEntry)> {
        let mut wanted = Vec::new();
        for (freight, hosts) in self.loads.iter().filter(|(_, hosts)| hosts.len() > 1) {
            let is_absent = |entry: &&FileEntry| {
                Seed::fetchable(entry).is_some_and(|(digest, _)| !held.contains_key(digest))
            };
            let absent: Vec<FileEntry> =
                freight.entries.iter().filter(is_absent).cloned().collect();
            if bytes(&absent) < LEAST_BYTES {
                continue;
            }
            let mut counts: HashMap<RelPath, usize> = HashMap::new();
            for (_, lacking) in fleet.ask(hosts, |_, host| host.lacking(freight.folder, &absent)) {
                for entry in lacking.unwrap_or_default() {
                    *counts.entry(entry.path).or_default() += 1;
                }
            }
            let is_shared =
                |entry: &&FileEntry| counts.get(&entry.path).is_some_and(|count| *count > 1);
            wanted.extend(freight.entries.iter().filter(is_shared).map(|entry| (freight, entry)));
        }
        wanted
    }

    /// Sends the files to the seed under their digests.
    fn fill_outbox(
        &self,
        fleet: &mut Fleet,
        outbox: &str,
        files: &[(&Freight<'_>, &FileEntry)],
    ) -> SeedFiles {
        let name = |digest: &Digest| digest.hex().parse::<RelPath>().ok();
        let by_name: BTreeMap<RelPath, _> = files
            .iter()
            .filter_map(|file| Some((name(Seed::fetchable(file.1)?.0)?, file)))
            .collect();
        let renamed = |(path, (_, entry)): (&RelPath, &&(&Freight<'_>, &FileEntry))| FileEntry {
            path: path.clone(),
            mode: 0o600,
            kind: entry.kind.clone(),
        };
        let entries: Vec<_> = by_name.iter().map(renamed).collect();
        let open = |path: &RelPath| {
            let (freight, entry) = by_name.get(path).ok_or(std::io::ErrorKind::NotFound)?;
            freight.open(&entry.path)
        };
        let FanOut { hosts, observer, .. } = self.fan_out;
        let host = &hosts[&self.seed].to_string();
        let mut sending = |sent, total| observer.progress(Progress::Sending { host, sent, total });
        let Some(seed) = fleet.host(self.seed) else { return SeedFiles::new() };
        let sent = self
            .fan_out
            .deliver_caulk(seed, self.seed)
            .and_then(|_| seed.sync_tree(outbox, &entries, Transfer::Replace, &open, &mut sending));
        match sent {
            Ok(_) => files_in(seed, &[outbox.to_owned()]),
            Err(error) => {
                self.fan_out.give_up(self.seed, &error);
                SeedFiles::new()
            }
        }
    }
}
