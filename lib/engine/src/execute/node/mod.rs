//! What a task on a Kubernetes node needs beyond its lines.

mod certificates;
mod local_file;
mod secrets;
#[cfg(test)]
mod tests;
mod wrappers;

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, RelPath};
use caulk_host::{Host, Synced, Transfer};
use caulk_image::{Digest, FileEntry, FileKind, Platform};
use caulk_plan::kubernetes::{Delivery, Login, Payload};
use caulk_plan::{Plan, Task};
use caulk_registry::layout::Stock;
use caulk_spec::Credentials;

use self::local_file::LocalFile;
use self::secrets::RegistrySecrets;
use self::wrappers::Wrappers;
use super::failure::Failure;
use super::task::Work;
use super::{Executor, for_host, progress_of};
use crate::catalog::StoreCatalog;
use crate::kubernetes::SnapshotFile;
use crate::{Context, Progress};

/// The name under which a backup's keys are delivered.
const KEYS: &str = "keys.tar";

/// What all the nodes of one run are served from.
pub(super) struct Supplies<'a> {
    pub(super) context: &'a Context,
    pub(super) registry: RegistrySecrets,
    binaries: Made<Platform, LocalFile>,
    snapshot: Option<SnapshotFile>,
    stocks: Made<(Digest, Option<Platform>, bool), Stock>,
}

impl<'a> Supplies<'a> {
    /// Adds to `credentials` what the plan is the first to need. The caller saves them.
    pub(super) fn prepare(
        context: &'a Context,
        plan: &Plan,
        snapshot: Option<SnapshotFile>,
        credentials: &mut Credentials,
    ) -> Result<Self, Diagnostic> {
        let accesses = plan.tasks().filter_map(|task| task.node.registry.as_ref());
        let registry = RegistrySecrets::prepare(accesses, credentials)?;
        Ok(Self { context, registry, binaries: Made::new(), snapshot, stocks: Made::new() })
    }

    /// The task's env with its secrets, which only the lines themselves may see.
    pub(super) fn env(&self, task: &Task) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut env = task.env.exported();
        if let Some(access) = &task.node.registry {
            env.extend(self.registry.env(access)?);
        }
        Ok(env)
    }

    pub(super) fn password(&self, login: &Login) -> Result<String, Diagnostic> {
        self.registry.password(login)
    }

    /// The caulk binary for a host of that platform.
    pub(super) fn caulk(&self, platform: Option<&Platform>) -> Result<Arc<LocalFile>, Diagnostic> {
        let platform = platform.cloned().unwrap_or_else(Platform::native);
        self.binaries
            .once(platform.clone(), || LocalFile::caulk(self.context.caulk_for(&platform)?))
    }

    /// The container images of a cluster image, as a registry's files.
    pub(super) fn stock(
        &self,
        catalog: &StoreCatalog,
        image: &Digest,
        platform: Option<&Platform>,
        keeps_origin: bool,
    ) -> Result<Arc<Stock>, Diagnostic> {
        self.stocks.once((image.clone(), platform.cloned(), keeps_origin), || {
            let tree = catalog.open(image, platform)?.tree;
            Stock::of(self.context.store.blobs(), image, tree, keeps_origin)
        })
    }
}

impl Executor<'_> {
    /// Brings the delivery, and then the files.
    pub(super) fn supply(&self, host: &mut Host, work: &Work<'_>) -> Result<(), Failure> {
        let task = work.task;
        if let Some(delivery) = &task.node.delivery {
            self.deliver(host, work, delivery)?;
        }
        if !task.node.files.is_empty() {
            host.write_private(task.node.files.iter().map(|file| (&*file.path, &*file.text)))?;
        }
        if let Some(file) = &task.node.delivered_file {
            host.write_private([(&*file.place, &*BASE64_STANDARD.encode(&file.bytes))])?;
        }
        Ok(())
    }

    /// It never fails, since it must not hide the failure that it explains.
    pub(super) fn diagnose(&self, host: &mut Host, name: &str, task: &Task) {
        let Some(program) = &task.node.diagnosis else { return };
        let remark = |text: &str| self.observer.progress(Progress::Remark { host: name, text });
        remark("the line failed; this is what the host knows of it");
        let mut show =
            |event: caulk_host::JobEvent<'_>| self.observer.progress(progress_of(name, event));
        if let Err(error) = host.exec(&task.env.exported(), &for_host(program), &mut show) {
            remark(&format!("its logs could not be read: {}", Diagnostic::from(error).message));
        }
    }

    fn deliver(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        Delivery { folder, payload }: &Delivery,
    ) -> Result<(), Failure> {
        let Work { task, name, .. } = *work;
        let snapshot = &self.supplies.snapshot;
        let mut sending =
            |sent, total| self.observer.progress(Progress::Sending { host: name, sent, total });
        let caulk = || self.supplies.caulk(self.hosts[&task.host()].platform.as_ref());
        let saved = || snapshot.as_ref().ok_or_else(|| Diagnostic::error("no snapshot was given"));
        let Synced { files, bytes } = match payload {
            Payload::Caulk => caulk()?.send(host, folder, &mut sending)?,
            Payload::Wrappers(relocation) => {
                let wrappers = Wrappers::new(caulk()?, relocation)?;
                let entries = wrappers.entries()?;
                let open = |path: &RelPath| wrappers.open(path);
                host.sync_tree(folder, &entries, Transfer::Replace, &open, &mut sending)?
            }
            Payload::Snapshot => LocalFile::snapshot(saved()?).send(host, folder, &mut sending)?,
            Payload::Backup => {
                let (snapshot, keys) = (LocalFile::snapshot(saved()?), saved()?.shared_keys()?);
                let kind = FileKind::File { size: keys.len() as u64, digest: Digest::of(&keys) };
                let entries = [
                    FileEntry { path: KEYS.parse().map_err(Diagnostic::from)?, mode: 0o600, kind },
                    snapshot.entry()?,
                ];
                let open = |path: &RelPath| -> io::Result<Box<dyn Read + Send>> {
                    if path.as_str() == KEYS {
                        Ok(Box::new(keys.as_slice()))
                    } else {
                        snapshot.open()
                    }
                };
                host.sync_tree(folder, &entries, Transfer::Replace, &open, &mut sending)?
            }
            Payload::Containers { .. } => return self.send_freight(host, work).map(drop),
        };
        self.observer.progress(Progress::Sent { host: name, files, bytes });
        Ok(())
    }
}

/// Things that the first host to need them makes for all.
struct Made<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K: Eq + Hash, V> Made<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn once(
        &self,
        key: K,
        make: impl FnOnce() -> Result<V, Diagnostic>,
    ) -> Result<Arc<V>, Diagnostic> {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = made.get(&key).cloned().map_or_else(|| make().map(Arc::new), Ok)?;
        Ok(Arc::clone(made.entry(key).or_insert(value)))
    }
}
