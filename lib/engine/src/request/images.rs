//! From the names of images to their digests.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, ImageKind, Reference};
use caulk_spec::Entry;

use super::Editor;

/// What an entry stands for today.
pub(super) struct Pin {
    id: String,
    name: Reference,
    digest: Digest,
    is_rootfs: bool,
}

impl Editor<'_> {
    /// Looks entries up in the store. A rootfs takes the id of the recorded one, which it upgrades.
    pub(super) fn resolve(&self, entries: &mut [Entry]) -> Result<Vec<Pin>, Diagnostics> {
        let mut problems = Diagnostics::default();
        let mut pins: Vec<Pin> = Vec::new();
        let recorded_rootfs = self
            .record
            .spec
            .image
            .iter()
            .map(Entry::id)
            .find(|id| self.record.images.get(*id).is_some_and(|image| image.is_rootfs));
        for entry in entries {
            let place = entry.name.span.clone();
            let Some(digest) =
                problems.keep(self.digest_of(entry).map_err(|error| error.at(place.as_ref())))
            else {
                continue;
            };
            let opened =
                self.catalog.open(&digest, None).map_err(|error| error.context(&entry.name))?;
            let is_rootfs = matches!(
                opened.image.description.kind,
                ImageKind::Rootfs | ImageKind::KubeInstaller
            );
            if let Some(id) = recorded_rootfs.filter(|id| is_rootfs && *id != entry.id()) {
                entry.id = Some(id.to_owned()).filter(|id| id != entry.name.repository());
            }
            if let Some(other) =
                pins.iter().find(|pin| (pin.is_rootfs && is_rootfs) || pin.id == entry.id())
            {
                let (what, help) = if is_rootfs && other.is_rootfs {
                    ("are both a rootfs, and a cluster has one", "keep one")
                } else {
                    ("are the same entry", "name it once, or give each an id of its own")
                };
                problems.push(
                    Diagnostic::error(format!("{} and {} {what}", other.name, entry.name))
                        .at(place.as_ref())
                        .help(help),
                );
            }
            pins.push(Pin {
                id: entry.id().to_owned(),
                name: entry.name.value.clone(),
                digest,
                is_rootfs,
            });
        }
        problems.into_result().map(|_| pins)
    }

    pub(super) fn pin(&mut self, pins: Vec<Pin>) {
        pins.into_iter()
            .for_each(|pin| self.record.pin(&pin.id, pin.name, pin.digest, pin.is_rootfs));
    }

    /// The record keeps its image in the store even after the name has been removed.
    fn digest_of(&self, entry: &Entry) -> Result<Digest, Diagnostic> {
        let store = &self.context.store;
        let name = &*entry.name;
        let recorded = self
            .record
            .images
            .get(entry.id())
            .filter(|image| image.name == *name && store.contains(&image.digest));
        let digest = store.resolve(name)?.or_else(|| recorded.map(|image| image.digest.clone()));
        digest.ok_or_else(|| store.not_found(name))
    }

    /// The names of the apps that an entry's recorded image holds.
    pub(super) fn apps_of(&self, id: &str) -> Vec<String> {
        let opened = self
            .record
            .images
            .get(id)
            .and_then(|image| self.catalog.open(&image.digest, None).ok());
        let held =
            opened.iter().flat_map(|opened| &opened.image.description.apps).map(|app| &app.name);
        let installed = self.record.apps.iter().filter(|app| app.image == id).map(|app| &app.name);
        held.chain(installed).cloned().collect()
    }
}
