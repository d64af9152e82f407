//! Deleting apps and removing images, newest first.

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::Command;
use caulk_spec::record::{HostId, InstalledApp, StepKey, StepKind};
use serde_json::json;

use super::progress::Prints;
use crate::layout::workdir;
use crate::planner::Planner;
use crate::{Owned, Placement, Reason, Removal, RenderedFile, Task, selection};

impl Planner<'_> {
    pub(crate) fn delete_apps(&mut self) -> Result<(), Diagnostic> {
        let record = self.record();
        for app in record
            .apps
            .iter()
            .rev()
            .filter(|app| self.inputs.goal.covers_app(&app.image, &app.name))
        {
            if let Some(entry) = record.spec.entry(&app.image) {
                let image = self.image(entry, self.master(Some(app.host)))?;
                if selection::stays(record, entry, &image.description, &app.name) {
                    continue;
                }
            }
            let task = self
                .delete(app)
                .map_err(|error| error.context(format_args!("app {}", app.name)))?;
            self.plan.removals.push(Removal::App(app.name.clone()));
            self.add(StepKind::Delete, format!("delete {}", app.name), vec![task]);
        }
        Ok(())
    }

    fn delete(&mut self, app: &InstalledApp) -> Result<Task, Diagnostic> {
        let record = self.record();
        let joined: Vec<HostId> =
            record.hosts.keys().copied().filter(|host| record.has_joined(*host)).collect();
        let is_alive = joined.contains(&app.host) && !self.inputs.unreachable.contains(&app.host);
        let host = if is_alive {
            app.host
        } else {
            self.pick(
                if joined.is_empty() { self.staying().collect() } else { joined },
                Some(app.host),
            )
        };

        let lines = if app.delete_cmds.is_empty() && self.ends_kubernetes() {
            // Its objects go with the cluster, whose API may be what has broken.
            Vec::new()
        } else if app.delete_cmds.is_empty() {
            self.prune_all(&app.image, &app.name)
        } else {
            self.holdings.replace(&app.image, &app.name, &[]);
            self.lines(
                &Command::Lines(app.delete_cmds.clone()),
                &app.env,
                &format!("app {}", app.name),
            )?
        };
        let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        let key = StepKey::of_app(StepKind::Delete, &app.image, &app.name);
        let mut task =
            self.task(key, host, Reason::Removed, Prints::of(&json!([texts, app.delete_cmds])));
        task.lines = lines;
        task.env = app.env.clone();
        if !app.delete_cmds.is_empty() {
            self.give_folder(&mut task, app)?;
        }
        match lasting_launch(app) {
            // What it started may still use its folder.
            Some(kind) => self.warn_of_leftovers(app, kind),
            None => task.removes.extend(self.own_folder(app, host)),
        }
        task.reaches_host = !(task.lines.is_empty() && task.removes.is_empty());
        self.resume(&mut task);
        Ok(task)
    }

    fn warn_of_leftovers(&mut self, app: &InstalledApp, kind: &str) {
        let message = format!(
            "the app {} has no way to be removed: what its {kind} launch did stays, and caulk only forgets it",
            app.name
        );
        self.warn(
            Diagnostic::warning(message)
                .help("to undo it, first apply a Clusterfile that gives it delete.cmds"),
        );
    }

    /// Delete commands run in the folder that the app was launched from, or else in a copy of it.
    fn give_folder(&self, task: &mut Task, app: &InstalledApp) -> Result<(), Diagnostic> {
        if let Some(own) = self.own_folder(app, task.host()) {
            task.workdir = self.inputs.layout.path_of(&own);
            return Ok(());
        }
        let (folder, part) = (self.inputs.layout.job("deleting"), part_of(app));
        let mut files = Vec::new();
        for file in &app.files {
            let bytes = self.inputs.catalog.placed(&file.digest)?;
            files.push(RenderedFile {
                path: file.path.clone(),
                mode: file.mode,
                bytes,
                is_secret: true,
            });
        }
        task.workdir = workdir(&folder, &part);
        task.removes = vec![Owned::Path(folder.clone())];
        task.placement = Some(Placement {
            image: app.digest.clone(),
            folder,
            parts: vec![part],
            keep: Vec::new(),
            files,
            omit: None,
            distrusts: false,
        });
        Ok(())
    }

    /// The folder that the app was launched from, if `host` has it.
    fn own_folder(&self, app: &InstalledApp, host: HostId) -> Option<Owned> {
        let is_there = host == app.host
            && self.has_copy(&app.image, host)
            && !self.inputs.unreachable.contains(&host);
        is_there.then(|| Owned::App { image: app.image.clone(), folder: part_of(app) })
    }

    pub(super) fn has_copy(&self, image: &str, host: HostId) -> bool {
        self.record().success(&StepKey::of_image(StepKind::Copy, image, Some(host))).is_some()
    }

    pub(crate) fn remove_images(&mut self) {
        let (record, goal) = (self.record(), self.inputs.goal);
        for (id, image) in record.images.iter().rev() {
            let keeps_an_app =
                record.apps.iter().any(|app| app.image == *id && !goal.covers_app(id, &app.name));
            if record.spec.entry(id).is_some() || !goal.images.contains(id) || keeps_an_app {
                continue;
            }
            let mut tasks = Vec::new();
            for (host, state) in &record.hosts {
                if record.steps.contains_key(&StepKey::of_image(StepKind::Copy, id, Some(*host))) {
                    let key = StepKey::of_image(StepKind::Remove, id, Some(*host));
                    let mut task = self.task(key, *host, Reason::Removed, Prints::of(&json!(null)));
                    task.removes = vec![Owned::Image(id.clone())];
                    task.reaches_host = !(state.leaving && self.inputs.unreachable.contains(host));
                    tasks.push(task);
                }
            }
            let is_its_run =
                |key: &StepKey| key.kind == StepKind::Run && key.image.as_ref() == Some(id);
            if record.steps.keys().any(is_its_run) && !self.ends_kubernetes() {
                let message = format!(
                    "the files of {} are removed, but what its command did stays",
                    image.name
                );
                self.warn(
                    Diagnostic::warning(message)
                        .help("only an app can be deleted, by its launch or its delete.cmds"),
                );
            }
            self.plan.removals.push(Removal::Image(image.name.to_string()));
            self.add(StepKind::Remove, format!("remove {}", image.name), tasks);
        }
    }
}

/// The kind of launch, if any, whose work the app's deletion does not undo.
fn lasting_launch(app: &InstalledApp) -> Option<&str> {
    let mut kinds = app.launch.iter().map(String::as_str);
    kinds.find(|kind| ["cmds", "shell"].contains(kind)).filter(|_| app.delete_cmds.is_empty())
}

fn part_of(app: &InstalledApp) -> RelPath {
    App { name: app.name.clone(), ..App::default() }.folder()
}
