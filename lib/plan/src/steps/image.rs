//! Copying an image and running its command.

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, ImageKind};
use caulk_spec::record::{HostId, StepKey, StepKind, StepState};
use caulk_spec::{Entry, Record};
use serde_json::json;

use super::{Target, Targets, app, kubernetes, mend, scripts};
use crate::builder::Builder;
use crate::launch::Holdings;
use crate::layout::workdir;
use crate::projected::ProjectedState;
use crate::{
    Inputs, Operation, Placement, Reason, RenderedFile, Step, Task, selection, unsupported,
};

/// Plans the image's copy, and gives back the steps that start it.
pub(crate) fn copy<'a>(
    targets: Targets<'a>,
    entry: &'a Entry,
    cluster: &ProjectedState<'_>,
    holdings: &mut Holdings,
    out: &mut Builder,
) -> Result<Vec<Step>, Diagnostic> {
    let inputs = targets.inputs;
    let id = entry.id();
    if inputs.goal.skipped_images.contains(id) {
        return Ok(Vec::new());
    }
    let on_master = targets.get(entry, cluster.any_master(last_host(inputs.record, id)))?;
    let kind = on_master.image.description.kind;
    let is_whole = inputs.goal.images.contains(id);
    let launches = app::launches(&on_master, holdings, out)?;

    let mut copies = Vec::new();
    let mut mends = Vec::new();
    let mut runs = Vec::new();
    for host in inputs.staying() {
        let is_that_master = host == on_master.host;
        let goes_everywhere = kind != ImageKind::Application;
        let is_in_goal = is_whole || (goes_everywhere && inputs.goal.hosts.contains(&host));
        let serves_apps = is_that_master && !launches.is_empty();
        if !(serves_apps || (is_in_goal && (is_that_master || goes_everywhere))) {
            continue;
        }
        let target = targets.get(entry, host)?;
        let runs_here = if runs_everywhere(kind) { is_in_goal } else { is_that_master && is_whole };
        let run = if runs_here { run_task(&target, out)? } else { None };
        let mut copy = copy_task(&target, run.as_ref(), serves_apps, out)?;
        mends.extend(mend::task(&target, copy.as_mut(), &mut out.plan.drift)?);
        copies.extend(copy);
        runs.extend(run);
    }
    if !(copies.is_empty() && runs.is_empty() && launches.is_empty()) {
        if on_master.kubernetes().is_none() {
            unsupported::in_image(&on_master.image)?;
        }
        check_privilege(inputs, kind)?;
    }
    // What runs already has found its images somewhere, so it may still be mended.
    let brings_pods = !runs.is_empty()
        || launches.iter().any(|step| step.kind == StepKind::Launch)
        || copies.iter().any(|copy| matches!(copy.reason, Reason::New | Reason::Changed));
    let is_served = targets.kubernetes.is_some()
        || targets.site.is_some()
        || inputs.record.spec.registry.direct;
    if brings_pods && on_master.image.has_containers() && !is_served {
        out.plan.refusals.push(unsupported::unserved_containers().context(&entry.name));
    }
    out.add(StepKind::Copy, format!("copy {}", entry.name), copies);
    out.add(StepKind::Mend, format!("restore files of {}", entry.name), mends);
    let mut run = Step::new(StepKind::Run, format!("run {}", entry.name), runs);
    if kind == ImageKind::Patch && inputs.goal.operation != Operation::Adopt {
        scripts::lend_kubeconfig(targets, &on_master.image, &mut run, cluster)?;
    }
    Ok([run].into_iter().chain(launches).collect())
}

/// Where the image's latest work was done, which is where its files already are.
fn last_host(record: &Record, id: &str) -> Option<HostId> {
    let latest = |state: &StepState| {
        let attempt = state.attempt.as_ref().map(|attempt| (attempt.serial, attempt.host));
        attempt.or(state.success.as_ref().map(|success| (success.serial, success.host)))
    };
    let steps = record.steps.iter().filter(|(key, _)| key.image.as_deref() == Some(id));
    let ranked = steps.filter_map(|(key, state)| Some((key.host.is_none(), latest(state)?)));
    ranked.max().map(|(_, (_, host))| host)
}

fn check_privilege(inputs: Inputs<'_>, kind: ImageKind) -> Result<(), Diagnostic> {
    let needs_root = matches!(kind, ImageKind::Rootfs | ImageKind::KubeInstaller);
    if needs_root && inputs.record.is_local() && !inputs.is_root {
        return Err(Diagnostic::error(format!(
            "a {kind} image needs root, and the cluster is this machine"
        ))
        .help("name hosts with --masters, or run caulk as root"));
    }
    Ok(())
}

fn run_task<'a>(target: &Target<'a>, out: &mut Builder) -> Result<Option<Task>, Diagnostic> {
    let command = target.command();
    if command.is_empty() {
        return Ok(None);
    }
    let id = target.entry.id();
    let progress = target.inputs().progress();
    let fingerprints = |target: &Target<'a>| {
        let inputs = json!({"files": target.file_inputs(), "command": target.command()});
        target.layers(None).fingerprints(&target.with_renaming(inputs))
    };
    let own_host = runs_everywhere(target.image.description.kind).then_some(target.host);
    let key = StepKey::of_image(StepKind::Run, id, own_host);
    let Some(reason) = progress.need(&key, |done| target.still_holds(done, fingerprints)) else {
        return Ok(None);
    };
    let mut task = progress.task(key, target.host, reason, fingerprints(target));
    task.workdir = workdir(&target.inputs().layout.image(id), &RelPath::root());
    task.env = target.layers(None).exact;
    task.lines = out.expand(&command, &task.env, &target.entry.name.to_string())?;
    task.outcome.command = target.entry.own_command();
    scripts::offer_sealos(target.inputs(), Some(&target.image), &mut task);
    if let Some(site) =
        target.site().filter(|_| own_host.is_none() || target.image.has_containers())
    {
        site.wrap(&mut task);
    }
    if target.has_files() {
        progress.resume(&mut task);
    }
    Ok(Some(task))
}

/// A command that starts from its first line always gets the image's files as they were built.
fn copy_task(
    target: &Target<'_>,
    run: Option<&Task>,
    serves_apps: bool,
    out: &mut Builder,
) -> Result<Option<Task>, Diagnostic> {
    let record = target.inputs().record;
    let progress = target.inputs().progress();
    let description = &target.image.description;
    let key = target.copy_key();
    let selected = selection::selected(record, target.entry, description);
    // An application's files are copied for their own sake only if it has nothing to run, or if
    // an older copy lies on the host.
    let is_wanted = serves_apps
        || description.kind != ImageKind::Application
        || (target.command().is_empty()
            && (selected.is_empty() || record.steps.contains_key(&key)));
    let fingerprints = target.copy_fingerprints();
    let need = progress.need(&key, |success| success.fingerprint == fingerprints.lasting);
    let reason = match run.map(|run| run.reason) {
        Some(Reason::Resumed) => None,
        Some(_) => need.or(Some(Reason::Needed)),
        None => need.filter(|_| is_wanted),
    };
    let Some(reason) = reason else { return Ok(None) };

    let mut files = render(target, &selected, out)?;
    files.extend(kubernetes::saved_scripts(target)?);
    let is_installed = |app: &&App| record.installed(target.entry.id(), &app.name).is_some();
    let installed = || description.apps.iter().filter(is_installed);
    let mut task = progress.task(key, target.host, reason, fingerprints);
    task.success.files = files.iter().map(Into::into).collect();
    task.success.image = Some(target.digest.clone());
    let unchanged = installed().filter(|it| app::is_unchanged(target, it));
    task.outcome.carried_over = unchanged.map(|app| app.name.clone()).collect();
    let keep = installed().map(App::folder).collect();
    task.placement = Some(Placement { keep, ..target.placement(vec![RelPath::root()], files) });
    Ok(Some(task))
}

/// An app that is launched gets its files from its own step. Any other may serve the command.
fn render(
    target: &Target<'_>,
    selected: &[&App],
    out: &mut Builder,
) -> Result<Vec<RenderedFile>, Diagnostic> {
    let description = &target.image.description;
    let record = target.inputs().record;
    let is_idle = |app: &&App| {
        !selected.contains(app) && record.installed(target.entry.id(), &app.name).is_none()
    };
    let idle = description.apps.iter().filter(is_idle).filter(|_| !target.command().is_empty());
    let mut files = Vec::new();
    for app in [None].into_iter().chain(idle.map(Some)) {
        let env = target.layers(app).exact;
        let rendering = target.rendering(&env, description.kind != ImageKind::Application);
        let mut folder = rendering.render(app, &target.configs, &[])?;
        for warning in folder.warnings.drain(..) {
            out.warn(warning.context(&target.entry.name));
        }
        files.extend(folder.into_files());
    }
    Ok(files)
}

fn runs_everywhere(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::Rootfs | ImageKind::Patch)
}
