//! Making nodes of hosts.

use caulk_base::Diagnostic;
use caulk_kubeadm::{API_NAME, Diagnosis, JoinAs, NodeOp};
use caulk_spec::record::{HostId, KubernetesState, Safeguards, StepKey, StepKind};
use serde_json::json;

use super::rebuild;
use super::rootfs::hook_task;
use super::shrink::removal_lines;
use crate::builder::Builder;
use crate::kubernetes::hooks::Hook;
use crate::kubernetes::plugins::Phase;
use crate::kubernetes::{Grant, Wanted};
use crate::projected::ProjectedState;
use crate::{Reason, Step, Task};

/// The hosts that become nodes now, masters first.
pub(super) fn choose_newcomers(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<Vec<HostId>, Diagnostic> {
    let Wanted { inputs, model, .. } = wanted;
    let is_new = |host: &HostId| !cluster.is_member(*host) && wanted.covers(*host);
    let newcomers: Vec<HostId> = model.nodes().filter(is_new).collect();
    let adds_master = newcomers.first().is_some_and(|first| cluster.node(*first).is_master);
    let starts_anew = cluster.state.is_none() || rebuild::pending(wanted, cluster).is_some();
    if !(newcomers.is_empty() || (starts_anew && adds_master)) {
        cluster.control_plane_host()?;
    }
    if let Some(dead) = cluster.masters().find(|it| adds_master && !inputs.answers(*it)) {
        let dead = &inputs.record.hosts[&dead];
        return Err(Diagnostic::error(format!(
            "no master can be added while {dead} is down: etcd's quorum would be at risk"
        ))
        .help(format!("start it, or first run `caulk delete --masters {dead}`")));
    }
    if adds_master && model.masters.len().is_multiple_of(2) && !model.has_external_etcd {
        let count = model.masters.len();
        let message = format!("{count} masters survive no more failures than {} would", count - 1);
        out.warn(Diagnostic::warning(message).help("etcd needs a majority, so take an odd number"));
    }
    cluster.newcomers = newcomers.iter().copied().collect();
    Ok(newcomers)
}

/// Runs the Plugins and the hook that come before anything is installed.
pub(super) fn run_preflight(
    wanted: &Wanted<'_>,
    newcomers: &[HostId],
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let Some(first) = newcomers.first() else { return Ok(()) };
    let progress = wanted.inputs.progress();
    let (phase, host) = match cluster.masters().next() {
        Some(_) => (Phase::PreScaleUp, cluster.control_plane_host()?),
        None => (Phase::PreInstall, *first),
    };
    // The hook would take caulk's own half-done work for leftovers.
    let is_untouched = |host: &&HostId| !progress.was_begun(StepKind::Services, **host);
    let untouched: Vec<HostId> = newcomers.iter().filter(is_untouched).copied().collect();

    let key = StepKey::of_cluster(StepKind::Plugin);
    let mut task = progress.resumable(key, host, Reason::New, &json!(null));
    task.lines = wanted.plugins.lines(phase, None);
    if !task.lines.is_empty() && !untouched.is_empty() && progress.is_due(&task) {
        wanted.enter_rootfs(&mut task)?;
        out.add(StepKind::Plugin, format!("run the {} Plugins", phase.name()), vec![task]);
    }

    let mut tasks = Vec::new();
    for host in untouched {
        let mut task = hook_task(wanted, StepKind::Check, host, Hook::Check)?;
        task.lines.extend(wanted.plugin_lines(Phase::PreInitHost, host));
        tasks.extend(Some(task).filter(|task| !task.lines.is_empty() && progress.is_due(task)));
    }
    out.add(StepKind::Check, format!("let {} check the hosts", wanted.entry.name), tasks);
    Ok(())
}

pub(super) fn install_runtime_and_kubelet(
    wanted: &Wanted<'_>,
    newcomers: &[HostId],
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let mut tasks = Vec::new();
    for &host in newcomers {
        let mut task = hook_task(wanted, StepKind::Prepare, host, Hook::Init)?;
        task.node.diagnosis = Some(Diagnosis::Runtime.program(&wanted.paths));
        tasks.extend(Some(task).filter(|task| wanted.inputs.progress().is_due(task)));
    }
    out.add(StepKind::Prepare, "install the runtime and the kubelet", tasks);
    Ok(())
}

/// The first master of a new cluster runs `kubeadm init`. The others join one by one, as etcd needs.
pub(super) fn start_masters(
    wanted: &Wanted<'_>,
    newcomers: &[HostId],
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    for &host in newcomers.iter().filter(|host| wanted.model.masters.contains(host)) {
        if cluster.state.is_none() {
            init(wanted, host, cluster, out)?;
            continue;
        }
        if let Some(rebuild) = rebuild::pending(wanted, cluster) {
            rebuild::start_first_master(wanted, rebuild, host, cluster, out)?;
            continue;
        }
        let title = format!("join the master {}", cluster.node(host).name);
        join(wanted, &[host], master_role(wanted, cluster)?, title, cluster, out)?;
    }
    Ok(())
}

pub(super) fn join_workers(
    wanted: &Wanted<'_>,
    newcomers: &[HostId],
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let is_worker = |host: &HostId| !wanted.model.masters.contains(host);
    let workers: Vec<HostId> = newcomers.iter().copied().filter(is_worker).collect();
    if workers.is_empty() {
        return Ok(());
    }
    join(wanted, &workers, JoinAs::Worker, "join the workers".to_owned(), cluster, out)
}

fn init(
    wanted: &Wanted<'_>,
    host: HostId,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let Wanted { documents, model, .. } = wanted;
    let version = model.version.to_string();
    let node = cluster.node(host);
    let config = documents.for_init(wanted.settings_for(host, &node), &version)?;
    let init = NodeOp::Init {
        skipped_phases: documents.phases_skipped_by_init(&model.version),
        encrypts_secrets: wanted.safeguards.encrypts_secrets,
        backup: None,
    };
    let mut task = kubeadm_task(wanted, host, config, &init, cluster)?;
    let title = format!("start Kubernetes {version} on {}", node.name);
    let snapshots = wanted.inputs.record.spec.etcd_snapshots.as_ref();
    cluster.state = Some(KubernetesState {
        fixed: wanted.fixed(),
        safeguards: Safeguards {
            etcd_snapshots: snapshots.is_none_or(|given| given.keep() > 0),
            ..wanted.safeguards.of_new_cluster()
        },
        ..KubernetesState::new(version, wanted.given.fingerprint())
    });
    cluster.change_state(&mut task, |_| ());
    out.add(StepKind::Enrol, title, vec![task]);
    Ok(())
}

fn master_role(wanted: &Wanted<'_>, cluster: &ProjectedState<'_>) -> Result<JoinAs, Diagnostic> {
    let endpoint = wanted.documents.setting("/controlPlaneEndpoint").ok_or_else(|| {
        Diagnostic::error("the cluster was made with no controlPlaneEndpoint")
            .help("kubeadm lets such a cluster have only one master")
    })?;
    // sealos and sealer gave their clusters this endpoint, which on a master is its own server.
    let is_own_server = endpoint == format!("{API_NAME}:{}", wanted.model.api_port);
    let other = cluster.node(cluster.control_plane_host()?).address;
    Ok(JoinAs::Master { through: is_own_server.then_some(other) })
}

fn join(
    wanted: &Wanted<'_>,
    hosts: &[HostId],
    role: JoinAs,
    title: String,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let progress = wanted.inputs.progress();
    let master = cluster.control_plane_host()?;
    let mut tasks = Vec::new();
    for &host in hosts {
        let node = cluster.node(host);
        let config = wanted.documents.for_join(wanted.settings_for(host, &node))?;
        let skipped_phases = wanted.documents.phases_skipped_by_join();
        let join = NodeOp::Join { node: node.name.clone(), role, skipped_phases };
        let task = kubeadm_task(wanted, host, config, &join, cluster)?;
        // What an earlier attempt or an earlier host at this address left would be in the way.
        let was_there = progress.was_begun(StepKind::Enrol, host) || node.version.is_some();
        if was_there && task.attempt.lines_done == 0 && task.attempt.job.is_none() {
            let key = StepKey::of_host(StepKind::ClearNode, host);
            let mut clear = progress.resumable(key, master, Reason::Needed, &json!(node.name));
            clear.lines = removal_lines(wanted, &node);
            out.add(StepKind::ClearNode, format!("clear away the old {}", node.name), vec![clear]);
        }
        tasks.push(task);
    }
    let token = NodeOp::CreateJoinToken { for_master: role != JoinAs::Worker };
    let grant = Some(Grant { host: master, line: wanted.line(&token) });
    out.push(Step { grant, ..Step::new(StepKind::Enrol, title, tasks) });
    Ok(())
}

/// A task that makes the host a node with `operation`, and then runs its Plugins.
pub(super) fn kubeadm_task(
    wanted: &Wanted<'_>,
    host: HostId,
    config: String,
    operation: &NodeOp,
    cluster: &mut ProjectedState<'_>,
) -> Result<Task, Diagnostic> {
    let progress = wanted.inputs.progress();
    let mut task = progress.on_host(StepKind::Enrol, host, Reason::New, &json!(config));
    wanted.enter_rootfs(&mut task)?;
    task.node.files = vec![wanted.config_file(config)];
    task.node.diagnosis = Some(Diagnosis::Node.program(&wanted.paths));
    task.lines = vec![wanted.line(operation)];
    task.lines.extend(wanted.hardening_lines());
    task.lines.extend(wanted.plugin_lines(Phase::PostInitHost, host));
    cluster.change_node(&mut task, wanted.up_to_date(host, cluster.node(host))?);
    Ok(task)
}
