//! Launching apps.

use std::collections::BTreeSet;

use caulk_base::Diagnostic;
use caulk_image::{App, FileEntry, FileKind};
use caulk_spec::AppSpec;
use caulk_spec::record::{Fingerprint, InstalledApp, StepKey, StepKind};
use serde_json::{Value, json};

use super::progress::Fingerprints;
use super::{Target, objects, scripts};
use crate::builder::Builder;
use crate::launch::{Holdings, Launcher};
use crate::layout::workdir;
use crate::{AppDrift, Line, Reason, Step, Task, selection};

/// A step for each of the image's apps that must be launched, or have its objects put back.
pub(super) fn launches(
    target: &Target<'_>,
    holdings: &mut Holdings,
    out: &mut Builder,
) -> Result<Vec<Step>, Diagnostic> {
    let inputs = target.inputs();
    let mut steps = Vec::new();
    for app in selection::selected(inputs.record, target.entry, &target.image.description) {
        let key = key(target, app);
        let in_context = |error: Diagnostic| error.context(format_args!("app {}", app.name));
        let is_in_goal = inputs.goal.covers_app(target.entry.id(), &app.name);
        let drift = inputs.observed.drifted_apps.get(&key).copied();
        let need = inputs.progress().need(&key, |_| is_unchanged(target, app));
        let need = need.or((drift == Some(AppDrift::Release)).then_some(Reason::Drifted));
        let task = match need {
            Some(_) if !is_in_goal => continue,
            Some(reason) => Some(launch(target, app, reason, holdings, out).map_err(in_context)?),
            None => None,
        };
        let installed =
            task.as_ref().and_then(|it| it.app.as_ref()).or(inputs.record.installed_for(&key));
        let Some(installed) = installed else { continue };
        let planned = objects::planned_app(target, app, installed, task.is_some(), out)
            .map_err(in_context)?;
        match task {
            Some(task) => {
                steps.push(Step::new(StepKind::Launch, format!("launch {}", app.name), vec![task]));
            }
            None if is_in_goal => steps.extend(objects::repair(target, &planned)),
            None => {}
        }
        out.plan.apps.push(planned);
    }
    Ok(steps)
}

/// Whether the app was last launched with today's files, env and launch.
pub(super) fn is_unchanged(target: &Target<'_>, app: &App) -> bool {
    let success = target.inputs().record.success(&key(target, app));
    success.is_some_and(|success| target.still_holds(success, |there| fingerprints(there, app)))
}

fn key(target: &Target<'_>, app: &App) -> StepKey {
    StepKey::of_app(StepKind::Launch, target.entry.id(), &app.name)
}

fn fingerprints(target: &Target<'_>, app: &App) -> Fingerprints {
    let folder = app.folder();
    let spec = target.inputs().record.spec.app(&app.name).cloned().unwrap_or_default();
    let configs = target.configs.iter().filter(|it| it.path.strip_prefix(&folder).is_some());
    target.layers(Some(app)).fingerprints(&target.with_renaming(json!({
        "files": target.image.below(&folder).map(describe).collect::<Vec<_>>(),
        "configs": configs.collect::<Vec<_>>(),
        "appFiles": spec.app_files,
        "launch": spec.launch,
        "default": [app.kind.map(|kind| kind.name()), app.cmds, app.files],
    })))
}

fn launch(
    target: &Target<'_>,
    app: &App,
    reason: Reason,
    holdings: &mut Holdings,
    out: &mut Builder,
) -> Result<Task, Diagnostic> {
    let inputs = target.inputs();
    let progress = inputs.progress();
    let id = target.entry.id();
    let unlisted = AppSpec::default();
    let spec = inputs.record.spec.app(&app.name).unwrap_or(&unlisted);
    let layers = target.layers(Some(app));
    let env = &layers.exact;
    let rendering = target.rendering(env, false);
    let mut folder = rendering.render(Some(app), &target.configs, &spec.app_files)?;
    let launcher = Launcher {
        image: id,
        app,
        given: &spec.launch,
        env,
        concealed: inputs.concealed,
        is_sealers: target.image.description.is_sealers,
    };
    let launch = launcher.lines(&mut folder, holdings, out)?;
    for warning in folder.warnings.drain(..) {
        out.warn(warning.context(&target.entry.name));
    }
    let files = folder.into_files();

    let mut task = progress.task(key(target, app), target.host, reason, fingerprints(target, app));
    task.workdir = workdir(&inputs.layout.image(id), &app.folder());
    // What is pruned depends on other apps, and a launch resumes by counting its lines.
    let with_lines = |lines: &[Line]| {
        let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        Fingerprint::of(&json!([task.attempt.fingerprint, texts]))
    };
    let began_by_pruning = inputs.record.attempt(&task.key).is_some_and(|earlier| {
        (earlier.lines_done > 0 || earlier.job.is_some())
            && earlier.host == target.host
            && earlier.fingerprint == with_lines(&launch.lines_pruning_first)
    });
    let lines = if began_by_pruning { launch.lines_pruning_first } else { launch.lines };
    task.attempt.fingerprint = with_lines(&lines);
    task.lines = lines;
    scripts::offer_sealos(inputs, Some(&target.image), &mut task);
    task.outcome.created = Some(launch.holds);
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
        as_left: Some(BTreeSet::new()),
    });
    task.env = layers.exact;
    task.placement = Some(target.placement(vec![app.folder()], files));
    if let Some(site) = target.site() {
        site.wrap(&mut task);
    }
    if progress.has_copy(id, target.host) {
        progress.resume(&mut task);
    }
    Ok(task)
}

fn describe(entry: &FileEntry) -> Value {
    match &entry.kind {
        FileKind::Folder => json!([entry.path, entry.mode]),
        FileKind::File { digest, .. } => json!([entry.path, entry.mode, digest]),
        FileKind::Link { target } => json!([entry.path, target]),
    }
}
