//! Putting back files of an image that were changed on a host.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, RelPath};
use caulk_spec::record::{PlacedFile, StepKey, StepKind};
use serde_json::json;

use super::progress::Prints;
use super::target::Target;
use crate::planner::Planner;
use crate::{Damage, Drift, Placement, Reason, RenderedFile, Task};

impl<'a> Planner<'a> {
    /// Restores what `copy` will not, if one is planned. No command runs again for it.
    pub(super) fn mend(
        &mut self,
        target: &Target<'a>,
        copy: Option<&mut Task>,
    ) -> Result<Option<Task>, Diagnostic> {
        let id = target.entry.id();
        let Some(damage) = self.own_damage(target) else { return Ok(None) };
        let mut distrusts = damage.pristine;
        let parts = match copy.and_then(|task| task.placement.as_mut()) {
            Some(placement) => {
                placement.distrusts = std::mem::take(&mut distrusts);
                let is_hit = |kept: &&RelPath| {
                    damage.work.iter().any(|path| is_in(path, kept) || is_in(kept, path))
                };
                placement.keep.iter().filter(is_hit).cloned().collect()
            }
            None if self.has_files(target) => damage.work.clone(),
            None => return Ok(None),
        };
        self.plan.drift.push(Drift { host: target.host, image: id.to_owned(), damage });
        if parts.is_empty() && !distrusts {
            return Ok(None);
        }

        let mut files = Vec::new();
        for file in self.rendered_on(target) {
            if parts.iter().any(|part| is_in(&file.path, part)) {
                let bytes = self.inputs.catalog.placed(&file.digest)?;
                let (path, mode) = (file.path.clone(), file.mode);
                files.push(RenderedFile { path, mode, bytes, is_secret: true });
            }
        }
        let key = StepKey::of_image(StepKind::Mend, id, Some(target.host));
        let mut task = self.task(key, target.host, Reason::Drifted, Prints::of(&json!(null)));
        task.placement = Some(Placement {
            image: target.digest.clone(),
            folder: self.inputs.layout.image(id),
            parts,
            keep: Vec::new(),
            files,
            omit: target.image.registry_folder(),
            distrusts,
        });
        Ok(Some(task))
    }

    /// Leaves out what commands have made in the folder, which is theirs to change.
    fn own_damage(&self, target: &Target<'a>) -> Option<Damage> {
        let found = self.inputs.damage.get(&(target.host, target.entry.id().to_owned()))?;
        let rendered = self.rendered_on(target).map(|file| file.path.clone());
        let rendered: BTreeSet<RelPath> =
            rendered.flat_map(|path| std::iter::successors(Some(path), RelPath::parent)).collect();
        let is_own = |path: &&RelPath| {
            path.is_root() || target.image.entry(path).is_some() || rendered.contains(*path)
        };
        let work = found.work.iter().filter(is_own).cloned().collect();
        Some(Damage { work, ..*found }).filter(|damage| *damage != Damage::default())
    }

    /// The files that were written over the image's own on that host.
    fn rendered_on(&self, target: &Target<'a>) -> impl Iterator<Item = &'a PlacedFile> + use<'a> {
        let (record, id, host) = (self.record(), target.entry.id(), target.host);
        let copied = record.success(&StepKey::of_image(StepKind::Copy, id, Some(host)));
        let apps = record.apps.iter().filter(move |app| app.image == id && app.host == host);
        copied.into_iter().flat_map(|copy| &copy.files).chain(apps.flat_map(|app| &app.files))
    }
}

fn is_in(path: &RelPath, folder: &RelPath) -> bool {
    path.strip_prefix(folder).is_some()
}
