//! Taking hosts in, and letting them go.

use caulk_base::Diagnostic;
use caulk_kubeadm::etc_hosts;
use caulk_spec::record::{HostId, StepKey, StepKind};
use caulk_spec::{HostAlias, Program};
use serde_json::json;

use super::progress::Fingerprints;
use crate::builder::Builder;
use crate::{Inputs, Line, Owned, Plan, Reason, Removal, Step};

/// Marks new hosts as this cluster's, before the step at `position` puts anything on them.
pub(crate) fn claim(inputs: Inputs<'_>, position: usize, plan: &mut Plan) {
    let used = plan.hosts();
    let is_due = |host: &HostId| {
        !inputs.record.has_joined(*host)
            && (used.contains(host) || inputs.goal.hosts.contains(host))
    };
    let task = |host| {
        inputs.progress().task(
            StepKey::of_host(StepKind::Join, host),
            host,
            Reason::New,
            Fingerprints::of(&json!(null)),
        )
    };
    let tasks: Vec<_> = inputs.staying().filter(is_due).map(task).collect();
    if !tasks.is_empty() {
        let title = format!("join cluster {}", inputs.record.name);
        plan.steps.insert(position, Step::new(StepKind::Join, title, tasks));
    }
}

pub(crate) fn write_aliases(inputs: Inputs<'_>, out: &mut Builder) -> Result<(), Diagnostic> {
    let record = inputs.record;
    let aliases = &record.spec.host_aliases;
    let fingerprints = Fingerprints::of(&json!(aliases));
    let mut tasks = Vec::new();
    for host in inputs.staying().filter(|host| inputs.goal.hosts.contains(host)) {
        let key = StepKey::of_host(StepKind::Aliases, host);
        let has_work = !aliases.is_empty() || record.steps.contains_key(&key);
        if let Some(reason) = inputs
            .progress()
            .need(&key, |done| done.fingerprint == fingerprints.lasting)
            .filter(|_| has_work)
        {
            let mut task = inputs.progress().task(key, host, reason, fingerprints.clone());
            task.lines = vec![aliases_line(aliases, &record.id)];
            tasks.push(task);
        }
    }
    if !tasks.is_empty() && record.is_local() && !inputs.is_root {
        return Err(Diagnostic::error("hostAliases need root, and the cluster is this machine")
            .help("run caulk as root, or remove them"));
    }
    out.add(StepKind::Aliases, "write host aliases".to_owned(), tasks);
    Ok(())
}

pub(crate) fn release(inputs: Inputs<'_>, out: &mut Builder) {
    let Inputs { record, layout, .. } = inputs;
    let mut tasks = Vec::new();
    for host in inputs.leaving() {
        let state = &record.hosts[&host];
        out.plan.removals.push(Removal::Host(state.to_string()));
        let done: Vec<&StepKey> =
            record.steps.range(StepKey::all_of(host)).map(|(key, _)| key).collect();
        if done.is_empty() {
            continue;
        }
        let key = StepKey::of_host(StepKind::Release, host);
        let mut task =
            inputs.progress().task(key, host, Reason::Removed, Fingerprints::of(&json!(null)));
        if done.iter().any(|key| key.kind == StepKind::Aliases) {
            task.lines = vec![aliases_line(&[], &record.id)];
        }
        // dataRoot may hold other things, so only what caulk put there goes.
        let copies = done.iter().filter(|key| key.kind == StepKind::Copy);
        task.removes = copies.filter_map(|key| key.image.clone()).map(Owned::Image).collect();
        let jobs = Owned::Path(layout.jobs());
        let identity = Owned::Path(layout.identity());
        task.removes.extend([jobs, Owned::Replica, identity, Owned::Lease]);
        task.reaches_host = inputs.answers(host);
        if !task.reaches_host {
            let message = format!("{state} is only forgotten, and keeps the cluster's files");
            let help =
                format!("before it joins another cluster, remove {} on it", layout.identity());
            out.warn(Diagnostic::warning(message).help(help));
        }
        tasks.push(task);
    }
    out.add(StepKind::Release, format!("leave cluster {}", record.name), tasks);
}

fn aliases_line(aliases: &[HostAlias], cluster_id: &str) -> Line {
    let entry = |alias: &HostAlias| {
        let names: Vec<&str> = alias.hostnames.iter().map(|name| name.as_str()).collect();
        format!("{} {}", alias.ip, names.join(" "))
    };
    let entries: Vec<String> =
        aliases.iter().filter(|alias| !alias.hostnames.is_empty()).map(entry).collect();
    let script = etc_hosts::script(&entries, &format!("# caulk {cluster_id}"));
    Line::new(Program::Shell(script), "update /etc/hosts".to_owned())
}
