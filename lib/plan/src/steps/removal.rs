//! Deleting apps and removing images, newest first.

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::Command;
use caulk_spec::record::{HostId, InstalledApp, StepKey, StepKind};
use serde_json::json;

use super::progress::Fingerprints;
use super::scripts;
use crate::builder::Builder;
use crate::launch::Holdings;
use crate::layout::workdir;
use crate::projected::ProjectedState;
use crate::{Inputs, Owned, Placement, Reason, Removal, RenderedFile, Task, selection};

pub(crate) fn delete_apps(
    inputs: Inputs<'_>,
    cluster: &ProjectedState<'_>,
    holdings: &mut Holdings,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let record = inputs.record;
    for app in record.apps.iter().rev().filter(|app| inputs.goal.covers_app(&app.image, &app.name))
    {
        if let Some(entry) = record.spec.entry(&app.image) {
            let image = inputs.image(entry, cluster.any_master(Some(app.host)))?;
            if selection::stays(record, entry, &image.description, &app.name) {
                continue;
            }
        }
        let task = delete(inputs, app, cluster, holdings, out)
            .map_err(|error| error.context(format_args!("app {}", app.name)))?;
        out.plan.removals.push(Removal::App(app.name.clone()));
        out.add(StepKind::Delete, format!("delete {}", app.name), vec![task]);
    }
    Ok(())
}

fn delete(
    inputs: Inputs<'_>,
    app: &InstalledApp,
    cluster: &ProjectedState<'_>,
    holdings: &mut Holdings,
    out: &mut Builder,
) -> Result<Task, Diagnostic> {
    let record = inputs.record;
    let joined: Vec<HostId> =
        record.hosts.keys().copied().filter(|host| record.has_joined(*host)).collect();
    let is_alive = joined.contains(&app.host) && inputs.answers(app.host);
    let host = if is_alive {
        app.host
    } else {
        cluster.best_of(
            if joined.is_empty() { inputs.staying().collect() } else { joined },
            Some(app.host),
        )
    };

    let lines = if app.delete_cmds.is_empty() && inputs.ends_kubernetes() {
        // Its objects go with the cluster, whose API may be what has broken.
        Vec::new()
    } else if app.delete_cmds.is_empty() {
        holdings.prune_all(&app.image, &app.name, out)
    } else {
        holdings.replace(&app.image, &app.name, &[]);
        out.expand(
            &Command::Lines(app.delete_cmds.clone()),
            &app.env,
            &format!("app {}", app.name),
        )?
    };
    let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
    let key = StepKey::of_app(StepKind::Delete, &app.image, &app.name);
    let mut task = inputs.progress().task(
        key,
        host,
        Reason::Removed,
        Fingerprints::of(&json!([texts, app.delete_cmds])),
    );
    task.lines = lines;
    task.env = app.env.clone();
    if !app.delete_cmds.is_empty() {
        give_folder(inputs, &mut task, app)?;
        // An image that has left the store must not stand in the way of its removal.
        let image = inputs.catalog.image(&app.digest, None).ok();
        scripts::offer_sealos(inputs, image.as_deref(), &mut task);
    }
    match lasting_launch(app) {
        // What it started may still use its folder.
        Some(kind) => warn_of_leftovers(app, kind, out),
        None => task.removes.extend(own_folder(inputs, app, host)),
    }
    task.reaches_host = !(task.lines.is_empty() && task.removes.is_empty());
    inputs.progress().resume(&mut task);
    Ok(task)
}

fn warn_of_leftovers(app: &InstalledApp, kind: &str, out: &mut Builder) {
    let message = format!(
        "the app {} has no way to be removed: what its {kind} launch did stays, and caulk only forgets it",
        app.name
    );
    out.warn(
        Diagnostic::warning(message)
            .help("to undo it, first apply a Clusterfile that gives it delete.cmds"),
    );
}

/// Delete commands run in the folder that the app was launched from, or else in a copy of it.
fn give_folder(inputs: Inputs<'_>, task: &mut Task, app: &InstalledApp) -> Result<(), Diagnostic> {
    if let Some(own) = own_folder(inputs, app, task.host()) {
        task.workdir = inputs.layout.path_of(&own);
        return Ok(());
    }
    let folder = inputs.layout.job("deleting");
    let part = part_of(app);
    let mut files = Vec::new();
    for file in &app.files {
        let bytes = inputs.catalog.placed(&file.digest)?;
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
        resend_pristine_files: false,
    });
    Ok(())
}

/// The folder that the app was launched from, if `host` has it.
fn own_folder(inputs: Inputs<'_>, app: &InstalledApp, host: HostId) -> Option<Owned> {
    let is_there =
        host == app.host && inputs.progress().has_copy(&app.image, host) && inputs.answers(host);
    is_there.then(|| Owned::App { image: app.image.clone(), folder: part_of(app) })
}

pub(crate) fn remove_images(inputs: Inputs<'_>, out: &mut Builder) {
    let Inputs { record, goal, .. } = inputs;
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
                let mut task = inputs.progress().task(
                    key,
                    *host,
                    Reason::Removed,
                    Fingerprints::of(&json!(null)),
                );
                task.removes = vec![Owned::Image(id.clone())];
                task.reaches_host = !state.leaving || inputs.answers(*host);
                tasks.push(task);
            }
        }
        let is_its_run =
            |key: &StepKey| key.kind == StepKind::Run && key.image.as_ref() == Some(id);
        if record.steps.keys().any(is_its_run) && !inputs.ends_kubernetes() {
            let message =
                format!("the files of {} are removed, but what its command did stays", image.name);
            out.warn(
                Diagnostic::warning(message)
                    .help("only an app can be deleted, by its launch or its delete.cmds"),
            );
        }
        out.plan.removals.push(Removal::Image(image.name.to_string()));
        out.add(StepKind::Remove, format!("remove {}", image.name), tasks);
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
