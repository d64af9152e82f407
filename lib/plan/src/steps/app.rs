//! Launching apps.

use caulk_base::Diagnostic;
use caulk_image::{App, FileEntry, FileKind};
use caulk_spec::AppSpec;
use caulk_spec::record::{Fingerprint, InstalledApp, StepKey, StepKind};
use serde_json::{Value, json};

use super::progress::Prints;
use super::target::Target;
use crate::layout::workdir;
use crate::planner::Planner;
use crate::{Line, Placement, Reason, Task, selection};

impl<'a> Planner<'a> {
    /// The image's apps that must be launched, by name.
    pub(super) fn launches(
        &mut self,
        target: &Target<'a>,
    ) -> Result<Vec<(String, Task)>, Diagnostic> {
        let id = target.entry.id();
        let mut launches = Vec::new();
        for app in selection::selected(self.record(), target.entry, &target.image.description) {
            let key = StepKey::of_app(StepKind::Launch, id, &app.name);
            let need = self.need(&key, |_| self.is_unchanged(target, app));
            if let Some(reason) = need.filter(|_| self.inputs.goal.covers_app(id, &app.name)) {
                let task = self.launch(target, app, key, reason);
                launches.push((
                    app.name.clone(),
                    task.map_err(|error| error.context(format_args!("app {}", app.name)))?,
                ));
            }
        }
        Ok(launches)
    }

    /// Whether the app was last launched with today's files, env and launch.
    pub(super) fn is_unchanged(&self, target: &Target<'a>, app: &App) -> bool {
        let success =
            self.record().success(&StepKey::of_app(StepKind::Launch, target.entry.id(), &app.name));
        success.is_some_and(|success| {
            self.holds_anywhere(success, target, |there| self.app_prints(there, app))
        })
    }

    fn app_prints(&self, target: &Target<'_>, app: &App) -> Prints {
        let folder = app.folder();
        let spec = self.record().spec.app(&app.name).cloned().unwrap_or_default();
        let configs =
            target.configs.iter().filter(|config| config.path.strip_prefix(&folder).is_some());
        self.layers(target, Some(app)).prints(&json!({
            "files": target.image.below(&folder).map(describe).collect::<Vec<_>>(),
            "configs": configs.collect::<Vec<_>>(),
            "appFiles": spec.app_files,
            "launch": spec.launch,
            "default": [app.kind.map(|kind| kind.name()), app.cmds, app.files],
        }))
    }

    fn launch(
        &mut self,
        target: &Target<'a>,
        app: &App,
        key: StepKey,
        reason: Reason,
    ) -> Result<Task, Diagnostic> {
        let id = target.entry.id();
        let unlisted = AppSpec::default();
        let spec = self.record().spec.app(&app.name).unwrap_or(&unlisted);
        let layers = self.layers(target, Some(app));
        let mut folder = self.rendering(target, &layers.exact, false).render(
            Some(app),
            &target.configs,
            &spec.app_files,
        )?;
        let launch = self.launch_lines(id, app, &spec.launch, &mut folder, &layers.exact)?;
        folder
            .warnings
            .drain(..)
            .for_each(|warning| self.warn(warning.context(&target.entry.name)));
        let files = folder.into_files();

        let image_folder = self.inputs.layout.image(id);
        let mut task = self.task(key, target.host, reason, self.app_prints(target, app));
        task.workdir = workdir(&image_folder, &app.folder());
        // What is pruned depends on other apps, and a launch resumes by counting its lines.
        let print = |lines: &[Line]| {
            let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
            Fingerprint::of(&json!([task.attempt.fingerprint, texts]))
        };
        let began_by_pruning = self.record().attempt(&task.key).is_some_and(|earlier| {
            (earlier.lines_done > 0 || earlier.job.is_some())
                && earlier.host == target.host
                && earlier.fingerprint == print(&launch.lines_pruning_first)
        });
        let lines = if began_by_pruning { launch.lines_pruning_first } else { launch.lines };
        (task.attempt.fingerprint, task.lines) = (print(&lines), lines);
        task.gains.created = Some(launch.holds);
        task.app = Some(InstalledApp {
            image: id.to_owned(),
            name: app.name.clone(),
            digest: target.digest.clone(),
            host: target.host,
            launch: launch.kinds,
            env: layers.lasting,
            files: files.iter().map(Into::into).collect(),
            delete_cmds: spec.delete.cmds.clone(),
            created: Vec::new(),
        });
        task.env = layers.exact;
        task.placement = Some(Placement {
            image: target.digest.clone(),
            folder: image_folder,
            parts: vec![app.folder()],
            keep: Vec::new(),
            files,
            omit: target.image.registry_folder(),
            distrusts: false,
        });
        if self.has_copy(id, target.host) {
            self.resume(&mut task);
        }
        Ok(task)
    }
}

fn describe(entry: &FileEntry) -> Value {
    match &entry.kind {
        FileKind::Folder => json!([entry.path, entry.mode]),
        FileKind::File { digest, .. } => json!([entry.path, entry.mode, digest]),
        FileKind::Link { target } => json!([entry.path, target]),
    }
}
