//! The images through which a rootfs' entry leads an upgrade.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{ImageKind, Reference};
use caulk_spec::record::PinnedImage;

use super::Editor;

impl Editor<'_> {
    /// Fixes which image each name under `via` stands for. One that the store lacks is left out,
    /// since the cluster may have passed it years ago. The planner says if it is missed.
    pub(super) fn pin_via(&mut self) -> Result<(), Diagnostics> {
        let mut problems = Diagnostics::default();
        for entry in self.record.spec.image.clone() {
            let mut pins = Vec::new();
            for name in &entry.via {
                let pin = match self.record.is_rootfs(entry.id()) {
                    true => self.pin_of_stop(entry.id(), name),
                    false => Err(Diagnostic::error(format!("{} is no rootfs", entry.name))
                        .help("remove its `via`, which only upgrades Kubernetes")),
                };
                let pin = problems.keep(pin.map_err(|error| error.at(name.span.as_ref())));
                pins.extend(pin.flatten());
            }
            if let Some(image) = self.record.images.get_mut(entry.id()) {
                image.via = pins;
            }
        }
        problems.into_result().map(drop)
    }

    /// An unfinished upgrade keeps its images in the store even after their names have been removed.
    fn pin_of_stop(&self, id: &str, name: &Reference) -> Result<Option<PinnedImage>, Diagnostic> {
        let store = &self.context.store;
        let mut recorded = self.record.images[id].via.iter();
        let recorded = recorded.find(|pin| pin.name == *name && store.contains(&pin.digest));
        let Some(digest) = store.resolve(name)?.or(recorded.map(|pin| pin.digest.clone())) else {
            return Ok(None);
        };
        let opened = self.catalog.open(&digest, None).map_err(|error| error.context(name))?;
        if !matches!(opened.image.description.kind, ImageKind::Rootfs | ImageKind::KubeInstaller) {
            return Err(Diagnostic::error(format!("{name} is under `via`, and is no rootfs"))
                .help("list there only the Kubernetes images of earlier versions"));
        }
        Ok(Some(PinnedImage { name: name.clone(), digest }))
    }
}
