//! Lets an image's files cross the operator's link once.
//!
//! One of the registry's hosts, the seed, gets them first, and the other nodes fetch them from it.
//! This changes only the way that the files take. Whatever goes wrong, they are sent directly.

mod step;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use caulk_base::Diagnostic;
use caulk_host::{ErrorKind, Host, HostError, Opener, Seed, Synced, Transfer};
use caulk_image::{Digest, FileEntry};
use caulk_plan::Layout;
use caulk_plan::kubernetes::Seeds;
use caulk_registry::seed::SeedSettings;
use caulk_spec::record::{HostId, HostState};

use super::node::Supplies;
use crate::fleet::Fleet;
use crate::{Observer, Progress};

/// Less than this is sent directly in the time of the round trips that fetching adds.
const LEAST_BYTES: u64 = 1 << 20;

/// The files that a seed has, and their paths on it.
pub(crate) type SeedFiles = BTreeMap<Digest, PathBuf>;

pub(crate) struct FanOut<'a> {
    pub(super) seeds: Seeds,
    pub(super) layout: Layout,
    /// The folder to which a node's caulk is delivered.
    pub(super) caulk_folder: String,
    pub(super) hosts: &'a BTreeMap<HostId, HostState>,
    pub(super) supplies: &'a Supplies<'a>,
    pub(super) observer: &'a dyn Observer,
}

/// A seed that is serving.
pub(crate) struct Offer<'a> {
    fan_out: &'a FanOut<'a>,
    seed: HostId,
    access: String,
    digests: HashSet<Digest>,
}

/// One folder's transfer to one host.
pub(crate) struct Shipment<'a> {
    pub(crate) folder: &'a str,
    pub(crate) entries: &'a [FileEntry],
    pub(crate) transfer: Transfer,
    pub(crate) open: &'a Opener<'a>,
}

impl FanOut<'_> {
    /// The registry's hosts that this run may use.
    pub(crate) fn candidates(&self, fleet: &mut Fleet) -> Vec<HostId> {
        let hosts = self.seeds.registries.iter().map(|(host, _)| *host);
        hosts.filter(|id| fleet.host(*id).is_some_and(|host| host.held_lease().is_some())).collect()
    }

    /// Has the seed serve `files` while `work` runs. It is not in the fleet meanwhile.
    pub(crate) fn offer<T>(
        &self,
        fleet: &mut Fleet,
        seed: HostId,
        files: SeedFiles,
        work: impl FnOnce(&mut Fleet, Option<&Offer<'_>>) -> T,
    ) -> T {
        if files.is_empty() {
            return work(fleet, None);
        }
        fleet.without(seed, |host, fleet| {
            let (ready, readiness) = mpsc::channel();
            let (working, done) = mpsc::channel();
            thread::scope(|scope| {
                let serve = move || {
                    let serve =
                        |host| self.serve(host, seed, files, |it| _ = ready.send(it), &done);
                    host.map(serve).transpose().map_err(|error| self.give_up(seed, &error))
                };
                let started = thread::Builder::new().spawn_scoped(scope, serve);
                let offer = started.ok().and_then(|_| readiness.recv().ok());
                let _working = working;
                work(fleet, offer.as_ref())
            })
        })
    }

    fn serve<'a>(
        &'a self,
        host: &mut Host,
        seed: HostId,
        files: SeedFiles,
        ready: impl FnOnce(Offer<'a>),
        done: &mpsc::Receiver<()>,
    ) -> Result<(), HostError> {
        let address = self.seeds.registries.iter().find(|(host, _)| *host == seed).map(|it| it.1);
        let address = address.ok_or_else(|| Diagnostic::error("it runs no registry"))?;
        let (access, issued) = self.supplies.registry.for_seed(&self.seeds.login, address)?;
        let offer = Offer {
            fan_out: self,
            seed,
            access: serde_json::json!(access).to_string(),
            digests: files.keys().cloned().collect(),
        };
        let folder = format!("{}/pristine", self.layout.registry()).into();
        let settings = SeedSettings {
            access,
            certificate: issued.certificate,
            key: issued.key,
            folder,
            files,
        };
        let caulk = self.deliver_caulk(host, seed)?;
        host.seed(&caulk, &serde_json::json!(settings).to_string(), || ready(offer), done)
    }

    /// Gives the path of the binary. A new node needs it there for its balancer in any case.
    fn deliver_caulk(&self, host: &mut Host, id: HostId) -> Result<String, HostError> {
        let caulk = self.supplies.caulk(self.hosts[&id].platform.as_ref())?;
        caulk.send(host, &self.caulk_folder, &mut |_, _| ())?;
        Ok(format!("{}/pristine/{}", self.caulk_folder, caulk.entry()?.path))
    }

    fn give_up(&self, seed: HostId, error: &HostError) {
        if !is_interruption(error) {
            let cause = Diagnostic::from(error.clone()).message;
            self.remark(seed, &format!("the other hosts get their files directly: {cause}"));
        }
    }

    fn remark(&self, id: HostId, text: &str) {
        self.observer.progress(Progress::Remark { host: &self.hosts[&id].to_string(), text });
    }
}

impl Offer<'_> {
    /// Returns `None` if fetching would not spare the link, or has failed.
    fn fetch(
        &self,
        host: &mut Host,
        id: HostId,
        shipment: &Shipment<'_>,
    ) -> Result<Option<Synced>, HostError> {
        let FanOut { seeds, hosts, supplies, caulk_folder, observer, .. } = self.fan_out;
        let Shipment { folder, entries, transfer, open } = *shipment;
        let seed = Seed { caulk: "", access: &self.access, digests: &self.digests };
        let offered =
            |entries: &[FileEntry]| bytes(entries.iter().filter(|it| seed.offers(it).is_some()));
        if !seeds.nodes.contains(&id) || offered(entries) < LEAST_BYTES {
            return Ok(None);
        }
        let spared = offered(&host.lacking(folder, entries)?);
        let caulk = supplies.caulk(hosts[&id].platform.as_ref()).and_then(|it| it.entry());
        let Some(caulk) = caulk.ok().filter(|_| spared >= LEAST_BYTES) else { return Ok(None) };
        if spared <= bytes(&host.lacking(caulk_folder, &[caulk])?) {
            return Ok(None);
        }

        let seed_name = &hosts[&self.seed];
        let text = &format!("fetching its files from the registry on {seed_name}");
        observer.progress(Progress::Status { host: &hosts[&id].to_string(), text });
        let fetched = self.fan_out.deliver_caulk(host, id).and_then(|caulk| {
            host.fetch_tree(folder, entries, transfer, open, &Seed { caulk: &caulk, ..seed })
        });
        match fetched {
            Err(error) if error.kind() == ErrorKind::Failed => {
                let message = Diagnostic::from(error).message;
                let cause = message.lines().next().unwrap_or_default();
                let text =
                    format!("its files are sent directly, and not through {seed_name}: {cause}");
                self.fan_out.remark(id, &text);
                Ok(None)
            }
            fetched => fetched.map(Some),
        }
    }
}

impl Shipment<'_> {
    /// Brings the files from the seed where it can, and otherwise from here.
    pub(crate) fn send(
        &self,
        host: &mut Host,
        id: HostId,
        offer: Option<&Offer<'_>>,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Synced, HostError> {
        match offer.map(|offer| offer.fetch(host, id, self)).transpose()?.flatten() {
            Some(synced) => Ok(synced),
            None => host.sync_tree(self.folder, self.entries, self.transfer, self.open, progress),
        }
    }
}

/// The files of those folders of the seed's. A folder that cannot be read is left out.
pub(crate) fn files_in(seed: &mut Host, folders: &[String]) -> SeedFiles {
    let files = folders.iter().filter_map(|folder| seed.pristine_files(folder).ok()).flatten();
    files.map(|(digest, path)| (digest, path.into())).collect()
}

/// The size of those of the files that could be fetched.
fn bytes<'a>(entries: impl IntoIterator<Item = &'a FileEntry>) -> u64 {
    entries
        .into_iter()
        .filter_map(Seed::fetchable)
        .map(|(_, size)| size)
        .fold(0, u64::saturating_add)
}

fn is_interruption(error: &HostError) -> bool {
    matches!(error.kind(), ErrorKind::Stopped | ErrorKind::Fenced)
}
