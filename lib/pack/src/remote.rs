//! What builds and bundles take from the network.

use std::io::Write;

use caulk_base::Diagnostic;
use caulk_fetch::Url;
use caulk_image::{Digest, Platform};
use caulk_oci::{Signature, Store, Transaction};
use caulk_registry::client::{Progress, Registries, RemoteName};

pub enum Event<'a> {
    Pulling(&'a RemoteName),
    Downloading(&'a Url),
    Progress(Progress),
}

#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub registries: &'a Registries,
    pub events: &'a (dyn Fn(Event<'_>) + Sync),
}

impl Remote<'_> {
    /// The stored image `name`, which is pulled first if need be. It stays in the store even if the
    /// build or bundle then fails.
    pub fn obtain(
        &self,
        store: &Store,
        name: &RemoteName,
        platforms: &[Platform],
    ) -> Result<Digest, Diagnostic> {
        self.registries.obtain(store, name, platforms, &|progress| self.report(name, progress))
    }

    /// Stages the container image `name` and its signatures from their registry, without giving
    /// them names in the store.
    pub(crate) fn stage(
        &self,
        name: &RemoteName,
        platforms: &[Platform],
        transaction: &Transaction,
    ) -> Result<(Digest, Vec<Signature>), Diagnostic> {
        let progress = |progress| self.report(name, progress);
        self.registries.to_pull(name)?.stage_container(
            &name.reference,
            platforms,
            transaction,
            &progress,
        )
    }

    pub(crate) fn download(
        &self,
        url: &Url,
        most: u64,
        output: impl Write,
    ) -> Result<u64, Diagnostic> {
        (self.events)(Event::Downloading(url));
        self.registries.client(None)?.download(url, most, output)
    }

    pub(crate) fn report(&self, name: &RemoteName, progress: Progress) {
        if matches!(progress, Progress::Planned(_)) {
            (self.events)(Event::Pulling(name));
        }
        (self.events)(Event::Progress(progress));
    }
}
