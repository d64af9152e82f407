//! Renewing certificates, also where the cluster is down because they have expired.

use caulk_base::Diagnostic;
use caulk_kubeadm::probe::Certificate;
use caulk_kubeadm::{NodeOp, Version, offline_config};
use caulk_spec::record::{HostId, MaintenanceJob, Node, StepKind};

use super::{Job, resumable};
use crate::builder::Builder;
use crate::kubernetes::Grant;
use crate::{Inputs, Line, Step};

/// kubeadm's default for how long a certificate lasts.
const HOURS_IN_A_YEAR: i64 = 365 * 24;

/// A node that has answered.
struct Seen<'a> {
    host: HostId,
    node: &'a Node,
    certificates: &'a [Certificate],
}

/// No API server comes back before most of etcd has new certificates, so the restarts come last. A
/// master that does not answer fails the run, once the others are done.
pub(crate) fn renew_certificates(inputs: Inputs<'_>) -> Result<Builder, Diagnostic> {
    let unfinished = resumable(inputs).filter(|it| it.job == MaintenanceJob::RenewCertificates);
    let job = Job::new(inputs, unfinished, MaintenanceJob::RenewCertificates);
    let mut out = job.builder();
    let nodes = nodes_that_answer(&job, &mut out)?;
    let masters: Vec<&Seen<'_>> = nodes.iter().filter(|seen| seen.node.is_master).collect();
    let issuer = *masters.first().ok_or_else(|| {
        Diagnostic::error("no master answers").help("`caulk status` shows how they stand")
    })?;
    let name = |seen: &Seen<'_>| inputs.record.hosts[&seen.host].to_string();

    for master in &masters {
        let kind = StepKind::RenewCertificates;
        let renew = NodeOp::RenewCertificates { offline_config: config(&job, master)? };
        let tasks = Vec::from_iter(job.task(kind, master.host, &renew));
        out.add(kind, format!("renew the certificates of {}", name(master)), tasks);
    }
    for seen in &nodes {
        let kind = StepKind::RenewKubeletCertificate;
        // An attempt that was cut off may have installed the new one, and not restarted the kubelet.
        if seen.certificates.iter().any(Certificate::is_expired_kubelet_client)
            || inputs.progress().was_begun(kind, seen.host)
        {
            let offline_config = config(&job, issuer)?;
            let issue =
                NodeOp::IssueKubeletCertificate { node: seen.node.name.clone(), offline_config };
            let grant = Some(Grant { host: issuer.host, line: Line::of(&issue, &job.paths) });
            let title = format!("replace the kubelet's expired certificate on {}", name(seen));
            let task = job.task(kind, seen.host, &NodeOp::InstallKubeletCertificate);
            out.push(Step { grant, ..Step::new(kind, title, Vec::from_iter(task)) });
        }
    }
    for master in &masters {
        let kind = StepKind::RestartControlPlane;
        let tasks = Vec::from_iter(job.task(kind, master.host, &NodeOp::RestartControlPlane));
        out.add(kind, format!("restart the control plane of {}", name(master)), tasks);
    }
    Ok(out)
}

fn nodes_that_answer<'a>(job: &Job<'a>, out: &mut Builder) -> Result<Vec<Seen<'a>>, Diagnostic> {
    let Inputs { record, observed, .. } = job.inputs;
    let mut nodes = Vec::new();
    for (host, node) in record.members() {
        let name = &record.hosts[&host];
        let Some(certificates) = observed.certificates.get(&host) else {
            if node.is_master && !job.is_done(StepKind::RestartControlPlane, host) {
                let error = Diagnostic::error(format!("a master was not renewed: {name} is away"));
                out.plan.shortfalls.push(error.help("bring it back, and give the command again"));
            }
            continue;
        };
        // Renewed certificates would be of no use.
        if let Some(authority) = certificates.iter().find(|it| it.authority && it.expired) {
            let message = format!("{name}: the authority {} has expired", authority.name);
            return Err(Diagnostic::error(message)
                .help("check the host's clock; replacing an authority is not supported"));
        }
        nodes.push(Seen { host, node, certificates });
    }
    Ok(nodes)
}

/// New certificates last as long as the master's API server's old one did.
fn config(job: &Job<'_>, master: &Seen<'_>) -> Result<String, Diagnostic> {
    let version: Version = master.node.version.as_deref().unwrap_or_default().parse()?;
    version.check_supported()?;
    let old = master.certificates.iter().filter(|it| it.is_of_api_server());
    let hours = old.map(|it| it.expires.duration_since(it.issued).as_hours());
    offline_config(master.node.address, &version, &job.paths, hours.fold(HOURS_IN_A_YEAR, i64::max))
}
