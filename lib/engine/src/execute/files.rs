//! Placing a task's files on its host, and removing what it is done with.

use std::collections::HashSet;

use caulk_host::{Checkout, Contents, Host, PreservedFile, RenderedFile};
use caulk_plan::{Layout, Owned, Placement, Task};

use super::Executor;
use super::failure::Failure;
use super::task::Work;
use crate::Progress;
use crate::foreign::rendered_files;

impl Executor<'_> {
    pub(super) fn place(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        placement: &Placement,
    ) -> Result<(), Failure> {
        let Work { task, name, .. } = *work;
        let mut report = |spared| self.report_spared(name, spared);
        let folder = &placement.folder;
        if placement.resend_pristine_files {
            host.invalidate_pristine(folder, &mut report)?;
        }

        let entries = self.send_freight(host, work)?;

        let mut rendered = Vec::new();
        for file in &placement.files {
            self.folder.store_file(&file.bytes)?;
            rendered.push(RenderedFile {
                path: file.path.clone(),
                mode: file.mode,
                bytes: file.bytes.clone(),
            });
        }
        let image = task.key.image.as_deref().unwrap_or_default();
        let rendered_before = rendered_files(self.state().record, image, task.host());
        let checkout = Checkout {
            entries: &entries,
            parts: &placement.parts,
            keep: &placement.keep,
            rendered: &rendered,
            rendered_before: &rendered_before,
        };
        Ok(host.checkout(folder, &checkout, &mut report)?)
    }

    pub(super) fn remove(&self, host: &mut Host, name: &str, task: &Task) -> Result<(), Failure> {
        let agreed = self.foreign.agreed.get(&task.host());
        for (image, part) in task.removes.iter().filter_map(Owned::working_copy) {
            let folder = self.layout.image(image);
            let nothing = HashSet::new();
            let mut report = |spared| self.report_spared(name, spared);
            host.save_unlisted(&folder, &part, agreed.unwrap_or(&nothing), &mut report)?;
        }
        let paths: Vec<_> = task.removes.iter().map(|it| locate(&self.layout, it)).collect();
        let text = &host.remove(&paths)?;
        if !text.is_empty() {
            self.observer.progress(Progress::Remark { host: name, text });
        }
        Ok(())
    }

    fn report_spared(&self, name: &str, spared: PreservedFile) {
        let text = &match spared {
            PreservedFile::SetAside { path, place } => {
                format!("{path} is not as caulk left it, and is set aside as {place}")
            }
            PreservedFile::Saved { path, place } => {
                format!("{path} was made after the removal was listed, and is saved as {place}")
            }
            PreservedFile::MountPoint { path } => {
                format!("{path} is a mount point, so the image's files in it are not put back")
            }
        };
        self.observer.progress(Progress::Remark { host: name, text });
    }
}

/// Where it is on a host, and what the host is to take for caulk's there.
pub(crate) fn locate(layout: &Layout, owned: &Owned) -> (Contents, String) {
    let contents = match owned {
        Owned::Path(_) | Owned::App { .. } => Contents::Anything,
        Owned::Image(_) => Contents::Image,
        Owned::Replica => Contents::Replica,
        Owned::Kubernetes => Contents::Kubernetes,
        Owned::Lease => Contents::Lease,
    };
    (contents, layout.path_of(owned))
}
