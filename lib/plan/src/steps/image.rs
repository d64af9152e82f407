//! Copying an image and running its command.

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, ImageKind};
use caulk_spec::Entry;
use caulk_spec::record::{Fingerprint, HostId, StepKey, StepKind, StepState};
use serde_json::{Value, json};

use super::progress::Prints;
use super::target::Target;
use crate::layout::workdir;
use crate::planner::Planner;
use crate::{Placement, Reason, RenderedFile, Step, Task, selection, unsupported};

impl<'a> Planner<'a> {
    /// Plans the image's copy, and gives back the steps that start it.
    pub(crate) fn copy_image(&mut self, entry: &'a Entry) -> Result<Vec<Step>, Diagnostic> {
        let (id, goal) = (entry.id(), self.inputs.goal);
        if goal.skipped_images.contains(id) {
            return Ok(Vec::new());
        }
        let leader = self.target(entry, self.master(self.last_host(id)))?;
        let kind = leader.image.description.kind;
        let is_whole = goal.images.contains(id);
        let launches = self.launches(&leader)?;

        let (mut copies, mut mends, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for host in self.staying() {
            let is_leader = host == leader.host;
            let is_in_goal =
                is_whole || (kind != ImageKind::Application && goal.hosts.contains(&host));
            let serves_apps = is_leader && !launches.is_empty();
            if !(serves_apps || (is_in_goal && (is_leader || kind != ImageKind::Application))) {
                continue;
            }
            let target = self.target(entry, host)?;
            let runs_here = if runs_everywhere(kind) { is_in_goal } else { is_leader && is_whole };
            let run = if runs_here { self.run(&target)? } else { None };
            let mut copy = self.copy(&target, run.as_ref(), serves_apps)?;
            mends.extend(self.mend(&target, copy.as_mut())?);
            copies.extend(copy);
            runs.extend(run);
        }
        if !(copies.is_empty() && runs.is_empty() && launches.is_empty()) {
            if !self.course.is_rootfs(entry) {
                let warning = unsupported::in_image(&leader.image, self.course.is_wanted())?;
                warning.into_iter().for_each(|it| self.warn(it.context(&entry.name)));
            }
            self.check_privilege(kind)?;
        }
        self.add(StepKind::Copy, format!("copy {}", entry.name), copies);
        self.add(StepKind::Mend, format!("restore files of {}", entry.name), mends);
        let run = Step::new(StepKind::Run, format!("run {}", entry.name), runs);
        let launch =
            |(name, task)| Step::new(StepKind::Launch, format!("launch {name}"), vec![task]);
        Ok([run].into_iter().chain(launches.into_iter().map(launch)).collect())
    }

    /// Where the image's latest work was done, which is where its files already are.
    fn last_host(&self, id: &str) -> Option<HostId> {
        let latest = |state: &StepState| {
            let attempt = state.attempt.as_ref().map(|attempt| (attempt.serial, attempt.host));
            attempt.or(state.success.as_ref().map(|success| (success.serial, success.host)))
        };
        let steps = self.record().steps.iter().filter(|(key, _)| key.image.as_deref() == Some(id));
        let ranked = steps.filter_map(|(key, state)| Some((key.host.is_none(), latest(state)?)));
        ranked.max().map(|(_, (_, host))| host)
    }

    fn check_privilege(&self, kind: ImageKind) -> Result<(), Diagnostic> {
        let needs_root = matches!(kind, ImageKind::Rootfs | ImageKind::KubeInstaller);
        if needs_root && self.record().is_local() && !self.inputs.is_root {
            return Err(Diagnostic::error(format!(
                "a {kind} image needs root, and the cluster is this machine"
            ))
            .help("name hosts with --masters, or run caulk as root"));
        }
        Ok(())
    }

    fn run(&mut self, target: &Target<'a>) -> Result<Option<Task>, Diagnostic> {
        let (id, command) = (target.entry.id(), target.command());
        if command.is_empty() {
            return Ok(None);
        }
        let prints = |target: &Target<'a>| {
            self.layers(target, None)
                .prints(&json!({"files": file_inputs(target), "command": target.command()}))
        };
        let own_host = runs_everywhere(target.image.description.kind).then_some(target.host);
        let key = StepKey::of_image(StepKind::Run, id, own_host);
        let Some(reason) = self.need(&key, |success| self.holds_anywhere(success, target, prints))
        else {
            return Ok(None);
        };
        let mut task = self.task(key, target.host, reason, prints(target));
        task.workdir = workdir(&self.inputs.layout.image(id), &RelPath::root());
        task.env = self.layers(target, None).exact;
        task.lines = self.lines(&command, &task.env, &target.entry.name.to_string())?;
        task.gains.command = target.entry.own_command();
        if self.has_files(target) {
            self.resume(&mut task);
        }
        Ok(Some(task))
    }

    pub(super) fn copy_prints(&self, target: &Target<'_>) -> Prints {
        let mut inputs = file_inputs(target);
        if let Some(more) = self.rootfs_inputs(target) {
            inputs["kubernetes"] = more;
        }
        Prints { portable: None, ..self.layers(target, None).prints(&inputs) }
    }

    /// Whether the host's working copy was made from today's inputs.
    pub(super) fn has_files(&self, target: &Target<'_>) -> bool {
        let key = StepKey::of_image(StepKind::Copy, target.entry.id(), Some(target.host));
        let is_current = |print: &Fingerprint| *print == self.copy_prints(target).lasting;
        self.record().attempt(&key).is_none()
            && self.record().success(&key).is_some_and(|success| is_current(&success.fingerprint))
    }

    /// A command that starts from its first line always gets the image's files as they were built.
    fn copy(
        &mut self,
        target: &Target<'a>,
        run: Option<&Task>,
        serves_apps: bool,
    ) -> Result<Option<Task>, Diagnostic> {
        let (record, id, description) =
            (self.record(), target.entry.id(), &target.image.description);
        let key = StepKey::of_image(StepKind::Copy, id, Some(target.host));
        let selected = selection::selected(record, target.entry, description);
        // Files alone are worth copying only where they are all that there is, or lie there stale.
        let is_wanted = serves_apps
            || description.kind != ImageKind::Application
            || (target.command().is_empty()
                && (selected.is_empty() || record.steps.contains_key(&key)));
        let prints = self.copy_prints(target);
        let need = self.need(&key, |success| success.fingerprint == prints.lasting);
        let reason = match run.map(|run| run.reason) {
            Some(Reason::Resumed) => None,
            Some(_) => need.or(Some(Reason::Needed)),
            None => need.filter(|_| is_wanted),
        };
        let Some(reason) = reason else { return Ok(None) };

        let mut files = self.render_image(target, &selected)?;
        files.extend(self.undo_files(target)?);
        let installed =
            || description.apps.iter().filter(|app| record.installed(id, &app.name).is_some());
        let mut task = self.task(key, target.host, reason, prints);
        task.success.files = files.iter().map(Into::into).collect();
        task.success.image = Some(target.digest.clone());
        task.gains.carried_over = installed()
            .filter(|app| self.is_unchanged(target, app))
            .map(|app| app.name.clone())
            .collect();
        task.placement = Some(Placement {
            image: target.digest.clone(),
            folder: self.inputs.layout.image(id),
            parts: vec![RelPath::root()],
            keep: installed().map(App::folder).collect(),
            files,
            omit: target.image.registry_folder(),
            distrusts: false,
        });
        Ok(Some(task))
    }

    /// An app that is launched gets its files from its own step. Any other may serve the command.
    fn render_image(
        &mut self,
        target: &Target<'a>,
        selected: &[&App],
    ) -> Result<Vec<RenderedFile>, Diagnostic> {
        let (description, id) = (&target.image.description, target.entry.id());
        let is_idle = |app: &&App| {
            !selected.contains(app) && self.record().installed(id, &app.name).is_none()
        };
        let idle = description.apps.iter().filter(is_idle).filter(|_| !target.command().is_empty());
        let parts: Vec<Option<&App>> = [None].into_iter().chain(idle.map(Some)).collect();
        let mut files = Vec::new();
        for app in parts {
            let env = self.layers(target, app).exact;
            let rendering =
                self.rendering(target, &env, description.kind != ImageKind::Application);
            let mut folder = rendering.render(app, &target.configs, &[])?;
            folder
                .warnings
                .drain(..)
                .for_each(|warning| self.warn(warning.context(&target.entry.name)));
            files.extend(folder.into_files());
        }
        Ok(files)
    }
}

fn runs_everywhere(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::Rootfs | ImageKind::Patch)
}

fn file_inputs(target: &Target<'_>) -> Value {
    let apps = &target.image.description.apps;
    let is_an_apps =
        |path: &RelPath| apps.iter().any(|app| path.strip_prefix(&app.folder()).is_some());
    let has_command = !target.command().is_empty();
    let configs = target.configs.iter().filter(|config| has_command || !is_an_apps(&config.path));
    json!({"image": target.digest, "configs": configs.collect::<Vec<_>>()})
}
