//! Putting back files of an image that were changed on a host.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::record::{InstalledApp, PlacedFile, StepKey, StepKind};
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
        let unused = self.folders_of_idle_apps(target);
        let work = found.work.iter().filter(is_own).filter(|path| !unused.contains(path));
        Some(Damage { work: work.cloned().collect(), ..*found })
            .filter(|damage| *damage != Damage::default())
    }

    /// Deleting an app takes its folder, and launching it brings that back.
    fn folders_of_idle_apps(&self, target: &Target<'a>) -> Vec<RelPath> {
        let is_idle = |app: &&App| self.apps_on(target).all(|it| it.name != app.name);
        target.image.description.apps.iter().filter(is_idle).map(App::folder).collect()
    }

    fn apps_on(&self, target: &Target<'a>) -> impl Iterator<Item = &'a InstalledApp> + use<'a> {
        let (id, host) = (target.entry.id(), target.host);
        self.record().apps.iter().filter(move |app| app.image == id && app.host == host)
    }

    /// The files that were written over the image's own on that host.
    fn rendered_on(&self, target: &Target<'a>) -> impl Iterator<Item = &'a PlacedFile> + use<'a> {
        let copy = StepKey::of_image(StepKind::Copy, target.entry.id(), Some(target.host));
        let copied = self.record().success(&copy).into_iter().flat_map(|copy| &copy.files);
        copied.chain(self.apps_on(target).flat_map(|app| &app.files))
    }
}

fn is_in(path: &RelPath, folder: &RelPath) -> bool {
    path.strip_prefix(folder).is_some()
}
