//! The objects that an app declares, and putting back those that have drifted.

use std::sync::Arc;
use std::time::Duration;

use caulk_base::{Diagnostic, Source};
use caulk_image::{App, Digest};
use caulk_spec::record::{InstalledApp, StepKey, StepKind};
use caulk_spec::{AppSpec, Command, Env};
use serde_json::json;

use super::Target;
use super::progress::Fingerprints;
use crate::builder::Builder;
use crate::launch::manifest_paths;
use crate::layout::workdir;
use crate::{AppWork, Manifest, PlannedApp, Reason, Step};

const USUAL_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// `installed` is what the record has of the app, or will have once the plan has launched it.
pub(super) fn planned_app(
    target: &Target<'_>,
    app: &App,
    installed: &InstalledApp,
    is_launched: bool,
    out: &mut Builder,
) -> Result<Arc<PlannedApp>, Diagnostic> {
    let inputs = target.inputs();
    let id = target.entry.id();
    let unlisted = AppSpec::default();
    let spec = inputs.record.spec.app(&app.name).unwrap_or(&unlisted);
    let env = target.layers(Some(app)).exact;
    let owner = format!("app {}", app.name);
    // An adopted app has no folder on any host until it is launched.
    let has_folder = is_launched
        || (installed.host == target.host && inputs.progress().has_copy(id, target.host));
    Ok(Arc::new(PlannedApp {
        key: StepKey::of_app(StepKind::Launch, id, &app.name),
        host: target.host,
        workdir: if has_folder {
            workdir(&inputs.layout.image(id), &app.folder())
        } else {
            "/".to_owned()
        },
        manifests: manifests(target, app, spec, installed, &env),
        timeout: spec.ready.timeout.map_or(USUAL_TIMEOUT, Duration::from),
        ready_lines: out.expand(&Command::Lines(spec.ready.cmds.clone()), &env, &owner)?,
        is_in_goal: inputs.goal.covers_app(id, &app.name),
        env,
    }))
}

/// The step that puts the app's objects back, if any have drifted or such a step is unfinished.
pub(super) fn repair(target: &Target<'_>, app: &Arc<PlannedApp>) -> Option<Step> {
    let inputs = target.inputs();
    let key = StepKey { kind: StepKind::Repair, ..app.key.clone() };
    let is_due = inputs.observed.drifted_apps.contains_key(&app.key)
        || inputs.record.attempt(&key).is_some();
    is_due.then(|| {
        let fingerprints = Fingerprints::of(&json!(null));
        let mut task = inputs.progress().task(key, app.host, Reason::Drifted, fingerprints);
        task.app_work = Some(AppWork::Repair(Arc::clone(app)));
        if let Some(site) = target.site() {
            site.wrap(&mut task);
        }
        Step::new(StepKind::Repair, format!("put back the objects of {}", app.name()), vec![task])
    })
}

/// The files as they were at the launch. Today's could differ, by a `--once` value or a built-in
/// variable, neither of which launches an app again.
fn manifests(
    target: &Target<'_>,
    app: &App,
    spec: &AppSpec,
    installed: &InstalledApp,
    env: &Env,
) -> Result<Vec<Manifest>, Diagnostic> {
    if !installed.launch.iter().any(|kind| kind == "kube") {
        return Ok(Vec::new());
    }
    let rendering = target.rendering(env, false);
    let mut folder = rendering.render(Some(app), &target.configs, &spec.app_files)?;
    let mut manifests = Vec::new();
    for (path, namespace) in manifest_paths(app, &spec.launch, &mut folder)? {
        let mut bytes = folder.read(&path)?;
        if let Some(placed) = installed.files.iter().find(|file| file.path == path)
            && placed.digest != Digest::of(&bytes)
        {
            bytes = target.inputs().catalog.placed(&placed.digest)?;
        }
        if let Some(relocation) = target.site().and_then(|site| site.relocation.as_ref()) {
            let source = Source::decode(path.as_str(), &bytes)?;
            bytes = relocation.apply(source.text(), target.inputs().limits)?.text.into_bytes();
        }
        manifests.push(Manifest { name: path.to_string(), namespace, bytes });
    }
    Ok(manifests)
}
