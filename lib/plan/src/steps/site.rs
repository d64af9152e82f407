//! Filling the site's registry, and looking after the Secrets with which Pods pull from it.

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_objects::relocation::{Relocation, path_at_site};
use caulk_spec::record::{ContainerTags, HostId, StepKey, StepKind};
use caulk_spec::{Env, Program};
use serde_json::json;

use super::progress::Fingerprints;
use crate::builder::Builder;
use crate::projected::ProjectedState;
use crate::site::{self, Carrier, Push, SiteRegistry};
use crate::{Carried, Inputs, Line, Reason, Step, Task};

/// Puts the pushes at `position`, which is before the steps of the first image that carries any. An
/// image before that one may be what starts the registry.
pub(crate) fn fill_registry(
    inputs: Inputs<'_>,
    site: &SiteRegistry<'_>,
    position: usize,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostics> {
    let mut steps = Vec::new();
    for carrier in &site.carriers {
        let id = carrier.entry.id();
        let starts_pods = |task: &&Task| {
            matches!(task.key.kind, StepKind::Launch | StepKind::Run | StepKind::Repair)
        };
        let starting: Vec<&Task> = out.plan.tasks().filter(starts_pods).collect();
        // Any app may name any entry's images.
        let is_wanted = inputs.goal.covers_image(id) || !starting.is_empty();
        let own = starting.iter().find(|task| task.key.image.as_deref() == Some(id));
        let host = cluster.any_master(own.map(|task| task.host()));
        let Some(task) = push(inputs, site, carrier, host, own.is_some())? else { continue };
        if is_wanted && !inputs.goal.skipped_images.contains(id) {
            warn_of_old_images(inputs, site, carrier, out);
            let title = format!("push the containers of {}", carrier.entry.name);
            steps.push(Step::new(StepKind::Push, title, vec![task]));
        }
    }
    let has_work = !steps.is_empty() || out.plan.steps.len() > position;
    steps.extend(update_secrets(inputs, site, cluster, has_work));
    out.plan.steps.splice(position..position, steps);
    Ok(())
}

/// A site may have cleaned its registry, so an image that starts Pods is pushed again. That sends
/// only what is missing.
fn push(
    inputs: Inputs<'_>,
    site: &SiteRegistry<'_>,
    carrier: &Carrier<'_>,
    host: HostId,
    starts_pods: bool,
) -> Result<Option<Task>, Diagnostic> {
    let settings = site.settings;
    let id = carrier.entry.id();
    let image = inputs.record.images[id].digest.clone();
    let registry = settings.host() + &settings.path();
    let is_pulled_anonymously =
        site.relocation.as_ref().is_some_and(|it| it.pull_secret.is_none()) && !settings.node_login;
    let fingerprints =
        Fingerprints::of(&json!([image, registry, carrier.tags, is_pulled_anonymously]));
    let key = StepKey::of_image(StepKind::Push, id, None);
    let need = inputs.progress().need(&key, |done| done.fingerprint == fingerprints.lasting);
    let Some(reason) = need.or(starts_pods.then_some(Reason::Needed)) else { return Ok(None) };

    let at_site = |carried: &Carried| {
        let name = &carried.name;
        let tag = name.tag().filter(|_| !carrier.is_superseded(carried));
        let digest = name.digest().or(carried.digest.as_ref().filter(|_| tag.is_none()));
        let mut target = format!("{registry}/{}", path_at_site(name));
        target.extend(tag.map(|tag| format!(":{tag}")));
        target.extend(digest.map(|digest| format!("@{digest}")));
        Ok((name.clone(), target.parse()?))
    };
    let names = carrier.images.iter().map(at_site).collect::<Result<_, Diagnostic>>()?;
    let mut task = inputs.progress().task(key, host, reason, fingerprints);
    task.reaches_host = false;
    task.success.image = Some(image.clone());
    task.outcome.containers = ContainerTags {
        digests: carrier.tags.clone(),
        outdated: carrier.pins.keys().cloned().collect(),
    };
    let login = site.login.clone();
    task.push =
        Some(Push { image, names, login, insecure: settings.insecure, is_pulled_anonymously });
    Ok(Some(task))
}

/// A node pulls a tag only if it lacks it, so a Pod gets a tag's new image only by its digest.
fn warn_of_old_images(
    inputs: Inputs<'_>,
    site: &SiteRegistry<'_>,
    carrier: &Carrier<'_>,
    out: &mut Builder,
) {
    let recorded = &inputs.record.containers.digests;
    for (tag, _) in carrier.pins.iter().filter(|(tag, digest)| recorded.get(*tag) != Some(digest)) {
        let name = tag.trim_start_matches('/');
        let is_left_out = |other: &Carrier<'_>| {
            other.tags.contains_key(tag) && !inputs.goal.covers_image(other.entry.id())
        };
        let help = match site.relocation {
            None => "with `mirror: true`, give a rebuilt container image a new tag",
            Some(_) if site.carriers.iter().any(is_left_out) => {
                "`caulk apply` launches the other apps that name it again"
            }
            Some(_) => continue,
        };
        let message = format!("{name} now means another image, and Pods may keep the old one");
        out.warn(Diagnostic::warning(message).help(help));
    }
}

/// Launches make the Secrets. The first of these steps only records that there may be some.
fn update_secrets(
    inputs: Inputs<'_>,
    site: &SiteRegistry<'_>,
    cluster: &ProjectedState<'_>,
    has_work: bool,
) -> Option<Step> {
    site.relocation.as_ref()?.secret_owner.as_ref()?;
    let login = site.login.as_ref()?;
    let fingerprints =
        Fingerprints::of(&json!([site.settings.host(), login.username, login.password]));
    let key = StepKey::of_cluster(StepKind::UpdatePullSecrets);
    let reason = inputs.progress().need(&key, |done| done.fingerprint == fingerprints.lasting)?;
    let mut task = inputs.progress().task(key, cluster.any_master(None), reason, fingerprints);
    if inputs.record.success(&task.key).is_none() {
        task.reaches_host = false;
        let title = "record the login of the pull Secrets".to_owned();
        return has_work.then(|| Step::new(StepKind::UpdatePullSecrets, title, vec![task]));
    }
    site.wrap(&mut task);
    add_line(inputs, &mut task, "update-secrets");
    Some(Step::new(StepKind::UpdatePullSecrets, "update the pull Secrets".to_owned(), vec![task]))
}

/// This comes after the launches, which stop naming the Secrets.
pub(crate) fn remove_secrets(
    inputs: Inputs<'_>,
    site: Option<&SiteRegistry<'_>>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) {
    let Inputs { record, goal, .. } = inputs;
    let are_there = [StepKind::UpdatePullSecrets, StepKind::RemovePullSecrets]
        .into_iter()
        .find_map(|kind| record.steps.get(&StepKey::of_cluster(kind)));
    let relocation = site.and_then(|site| site.relocation.as_ref());
    let are_wanted = relocation.is_some_and(|it| it.secret_owner.is_some());
    let covers_all = record.apps.iter().all(|app| goal.covers_app(&app.image, &app.name));
    // With no registry left to name, an app that the command leaves alone needs no Secret either.
    let is_unused = covers_all || site.is_some_and(|site| site.carriers.is_empty());
    let joined: Vec<HostId> =
        record.hosts.keys().copied().filter(|host| record.has_joined(*host)).collect();
    if are_there.is_none() || are_wanted || !is_unused || joined.is_empty() {
        return;
    }
    let host = cluster.best_of(joined, record.apps.first().map(|app| app.host));
    let key = StepKey::of_cluster(StepKind::RemovePullSecrets);
    let mut task =
        inputs.progress().task(key, host, Reason::Removed, Fingerprints::of(&json!(null)));
    let relocation = Relocation {
        pull_secret: Some(site::own_secret(&record.id)),
        secret_owner: Some(record.id.clone()),
        ..Relocation::default()
    };
    task.node.delivery = Some(site::wrappers(inputs, Arc::new(relocation)));
    task.reaches_host = inputs.answers(host);
    add_line(inputs, &mut task, "remove-secrets");
    out.add(StepKind::RemovePullSecrets, "remove the pull Secrets", vec![task]);
}

/// The line reaches Kubernetes as the first app does, or else as the first image does.
fn add_line(inputs: Inputs<'_>, task: &mut Task, action: &str) {
    let record = inputs.record;
    let of_image = record.spec.image.first().map(|entry| &entry.env);
    let of_host = record.host_spec(task.host()).map(|host| &host.env);
    let of_spec = Env::layered([&record.spec.env].into_iter().chain(of_image).chain(of_host));
    let env = record.apps.first().map_or(&of_spec, |app| &app.env);
    for (key, items) in env.iter().filter(|(key, _)| ["KUBECONFIG", "PATH"].contains(key)) {
        task.env.set(key, items);
    }
    let caulk = format!("{}/pristine/caulk", inputs.layout.wrappers());
    let words = [&caulk, "node", "wrap", action].map(str::to_owned);
    task.lines = vec![Line::new(Program::Argv(words.into()), format!("caulk node wrap {action}"))];
}
