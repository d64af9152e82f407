//! Putting an image's container images in the registry.

use caulk_base::Diagnostic;
use caulk_image::Digest;
use caulk_kubeadm::{NodeOp, paths};
use caulk_spec::record::{Fingerprint, HostId, StepKey, StepKind};
use caulk_spec::{Entry, Program, Record};
use serde_json::{Value, json};

use super::services::Servers;
use crate::kubernetes::{Delivery, Payload, RegistryAccess, RegistryKind, Wanted};
use crate::projected::ProjectedState;
use crate::steps::progress::Fingerprints;
use crate::{Inputs, Line, Owned, Step, Task};

/// The step has no tasks where the registry has the entry's container images already.
pub(super) fn fill_registry(
    wanted: &Wanted<'_>,
    entry: &Entry,
    servers: &Servers,
    cluster: &ProjectedState<'_>,
) -> Result<Step, Diagnostic> {
    let goal = wanted.inputs.goal;
    let mut hosts = servers.registries.clone();
    if wanted.model.registry.kind == RegistryKind::External && !servers.masters.is_empty() {
        hosts = vec![cluster.best_of(servers.masters.clone(), None)];
    }
    if hosts.iter().any(|host| !cluster.is_member_that_is_down(*host)) {
        hosts.retain(|host| !cluster.is_member_that_is_down(*host));
    }
    // New nodes and new registries need what already runs as well.
    let is_needed = !cluster.newcomers.is_empty() || !goal.operation.installs();
    let mut tasks = Vec::new();
    for host in hosts {
        let image = wanted.inputs.image(entry, host)?;
        let is_asked = goal.covers_image(entry.id())
            || image.description.apps.iter().any(|app| goal.covers_app(entry.id(), &app.name));
        if image.has_containers() && (is_asked || is_needed) {
            tasks.extend(task(wanted, entry.id(), host));
        }
    }
    let title = format!("store the containers of {}", entry.name);
    Ok(Step::new(StepKind::Stock, title, tasks))
}

fn task(wanted: &Wanted<'_>, id: &str, host: HostId) -> Option<Task> {
    let Inputs { record, layout, .. } = wanted.inputs;
    let progress = wanted.inputs.progress();
    let registry = &wanted.model.registry;
    let is_external = registry.kind == RegistryKind::External;
    let is_caulks = matches!(registry.kind, RegistryKind::Caulk { .. });
    let digest = &record.images[id].digest;
    let external = is_external.then(|| registry.authority(&registry.domain) + &registry.path);
    let inputs = step_inputs(digest, is_caulks, external.as_deref());
    let key = StepKey::of_image(StepKind::Stock, id, (!is_external).then_some(host));
    let reason = progress.need(&key, |done| done.fingerprint == Fingerprint::of(&inputs))?;

    let mut task = progress.task(key, host, reason, Fingerprints::of(&inputs));
    let folder = if is_external { layout.outbox() } else { layout.registry() };
    let delivered = format!("{folder}/pristine");
    if let RegistryKind::Rootfs { data } = &registry.kind {
        task.lines = vec![wanted.line(&NodeOp::FillRegistry { delivered, data_dir: data.clone() })];
    } else if let Some(external) = external {
        let words = [paths::CAULK, "node", "publish", &delivered, "--to", &external];
        let words = words.into_iter().chain(registry.insecure.then_some("--insecure"));
        let program = Program::Argv(words.map(str::to_owned).collect());
        task.lines = vec![Line::new(program, format!("push to {external}"))];
        let login = registry.login.clone();
        task.node.registry = Some(RegistryAccess { login, ..Default::default() });
        task.removes = vec![Owned::Path(folder.clone())];
    }
    let payload = Payload::Containers { image: digest.clone(), keeps_origin: is_caulks };
    task.node.delivery = Some(Delivery { folder, payload });
    Some(task)
}

fn step_inputs(image: &Digest, is_caulks: bool, external: Option<&str>) -> Value {
    json!([image, is_caulks, external])
}

/// Whether that fill of caulk's own registry was from another image than its entry now has.
pub(super) fn has_other_image(record: &Record, fill: &StepKey) -> bool {
    let image = fill.image.as_ref().and_then(|id| record.images.get(id));
    let present = image.map(|image| Fingerprint::of(&step_inputs(&image.digest, true, None)));
    record.success(fill).is_some_and(|done| Some(&done.fingerprint) != present.as_ref())
}
