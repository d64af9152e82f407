//! Other people's files among caulk's on the hosts, which are looked for before anything changes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use caulk_base::{Diagnostic, Diagnostics, RelPath};
use caulk_host::{Host, HostError};
use caulk_image::Digest;
use caulk_plan::{Layout, Owned, Task, workdir};
use caulk_spec::Record;
use caulk_spec::record::{HostId, StepKey, StepKind};
use serde::Serialize;

use crate::Proposal;
use crate::execute::locate;
use crate::fleet::Loss;

/// Files that a command or a person has added or changed, in a folder that the plan removes.
#[derive(Clone, Serialize)]
pub struct ForeignFiles {
    pub host: String,
    pub folder: String,
    /// Relative to the folder. An empty folder ends in a slash.
    pub paths: Vec<String>,
}

/// What was found in the folders that a plan removes.
#[derive(Default)]
pub(crate) struct Foreign {
    listed: Vec<ForeignFiles>,
    /// The paths that may go on each host, besides those that its ledgers name.
    pub(crate) agreed: BTreeMap<HostId, HashSet<String>>,
}

/// What a plan does with one host's data root.
#[derive(Default)]
struct Uses<'a> {
    /// Folders that the record does not know to be caulk's yet.
    new: Vec<Owned>,
    /// The parts of images' working copies that go.
    removed: Vec<(&'a str, RelPath)>,
}

impl Proposal<'_> {
    /// What the user agrees to lose, besides what the plan's removals name.
    pub fn foreign_files(&self) -> &[ForeignFiles] {
        &self.foreign.listed
    }

    /// Notes the foreign files that the plan removes. The errors name folders that the plan would
    /// use, and that are somebody else's.
    pub(crate) fn look_for_foreign_files(&mut self) -> Diagnostics {
        let record = &self.cluster.record;
        let layout = self.cluster.layout();
        let mut uses: BTreeMap<HostId, Uses<'_>> = BTreeMap::new();
        for task in self.plan.tasks().filter(|task| task.reaches_host) {
            uses.entry(task.host()).or_default().add(task, record);
        }
        let looks = self.fleet.ask(&uses.keys().copied().collect(), |id, host| {
            let occupied = uses[&id].occupied(host, &layout)?;
            Ok::<_, HostError>((occupied, uses[&id].foreign_files(host, id, record, &layout)?))
        });

        self.foreign = Foreign::default();
        let mut errors = Diagnostics::default();
        for (id, look) in looks {
            let host = &record.hosts[&id];
            match look {
                Ok((occupied, files)) => {
                    let listed = files.iter().flat_map(ForeignFiles::whole_paths);
                    let agreed = listed.chain(uses[&id].rendered(id, record, &layout)).collect();
                    self.foreign.agreed.insert(id, agreed);
                    self.foreign.listed.extend(files);
                    errors.extend(occupied.iter().map(|folder| {
                        Diagnostic::error(format!(
                            "{host}: caulk needs {folder}, which it did not make"
                        ))
                        .help("move that folder away, or give a new cluster a dataRoot of its own")
                    }));
                }
                Err(error) => self.fleet.lose(id, Loss::from(error).of(host)),
            }
        }
        errors
    }
}

impl ForeignFiles {
    fn whole_paths(&self) -> impl Iterator<Item = String> {
        self.paths.iter().map(|path| format!("{}/{path}", self.folder))
    }
}

impl<'a> Uses<'a> {
    fn add(&mut self, task: &'a Task, record: &Record) {
        let mut done = record.steps.range(StepKey::all_of(task.host()));
        match (task.key.kind, &task.key.image) {
            (StepKind::Join, _) => self.new.extend([Owned::Lease, Owned::Replica]),
            (StepKind::Copy, Some(image)) if !record.steps.contains_key(&task.key) => {
                self.new.push(Owned::Image(image.clone()));
            }
            (kind, _) if kind.sets_up_node() && !self.new.contains(&Owned::Kubernetes) => {
                let is_new = !done.any(|(key, _)| key.kind.sets_up_node());
                self.new.extend(is_new.then_some(Owned::Kubernetes));
            }
            _ => {}
        }
        for (image, part) in task.removes.iter().filter_map(Owned::working_copy) {
            // An image's apps are deleted first, and their folders lie in its own.
            self.removed.retain(|(other, _)| !(part.is_root() && *other == image));
            self.removed.push((image, part));
        }
    }

    /// The record forgets these as the removal begins, and a ledger may lack them.
    fn rendered(&self, id: HostId, record: &Record, layout: &Layout) -> Vec<String> {
        let images: BTreeSet<&str> = self.removed.iter().map(|(image, _)| *image).collect();
        let of_image = |image| {
            let paths = rendered_files(record, image, id).into_iter();
            paths.map(move |(path, _)| workdir(&layout.image(image), &path))
        };
        images.into_iter().flat_map(of_image).collect()
    }

    fn occupied(&self, host: &mut Host, layout: &Layout) -> Result<Vec<String>, HostError> {
        let folders: Vec<_> = self.new.iter().map(|owned| locate(layout, owned)).collect();
        if folders.is_empty() { Ok(Vec::new()) } else { host.occupied(&folders) }
    }

    fn foreign_files(
        &self,
        host: &mut Host,
        id: HostId,
        record: &Record,
        layout: &Layout,
    ) -> Result<Vec<ForeignFiles>, HostError> {
        let mut all = Vec::new();
        for (image, part) in &self.removed {
            let rendered = rendered_files(record, image, id);
            let found = host.foreign_files(&layout.image(image), part, &rendered)?;
            let host = record.hosts[&id].to_string();
            let files = |(folder, paths)| ForeignFiles { host: host.clone(), folder, paths };
            all.extend(found.into_iter().map(files));
        }
        Ok(all)
    }
}

/// The files that the record says were rendered into an image's working copy on that host.
pub(crate) fn rendered_files(record: &Record, image: &str, host: HostId) -> Vec<(RelPath, Digest)> {
    let copy = record.success(&StepKey::of_image(StepKind::Copy, image, Some(host)));
    let apps = record.apps.iter().filter(|app| app.image == image && app.host == host);
    let files =
        copy.into_iter().flat_map(|copy| &copy.files).chain(apps.flat_map(|app| &app.files));
    files.map(|file| (file.path.clone(), file.digest.clone())).collect()
}
