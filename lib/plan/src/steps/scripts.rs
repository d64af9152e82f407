//! What sealos gives an image's scripts, for those that ask for it.

use caulk_base::Diagnostic;
use caulk_kubeadm::{NodeOp, offline_config};

use super::Targets;
use crate::catalog::Calls;
use crate::kubernetes::{Grant, Wanted};
use crate::projected::ProjectedState;
use crate::{Effect, Image, Inputs, Step, Task};

/// How long the kubeconfig that a worker borrows is valid.
const BORROWED_HOURS: i64 = 1;

/// Other scripts get no `sealos`, so their PATH stays as it is.
pub(super) fn offer_sealos(inputs: Inputs<'_>, image: Option<&Image>, task: &mut Task) {
    task.node.answers_sealos = calls(inputs, image, task).sealos;
}

/// sealos leaves an administrator's kubeconfig on every node. Here a worker borrows one for as
/// long as a patch image's command runs.
pub(super) fn lend_kubeconfig(
    targets: Targets<'_>,
    image: &Image,
    run: &mut Step,
    cluster: &ProjectedState<'_>,
) -> Result<(), Diagnostic> {
    let (inputs, Some(wanted)) = (targets.inputs, targets.kubernetes) else { return Ok(()) };
    let path = inputs.layout.job("kubeconfig");
    for task in &mut run.tasks {
        if wanted.model.workers.contains(&task.host())
            && !task.env.contains("KUBECONFIG")
            && calls(inputs, Some(image), task).kubectl
        {
            task.env.set("KUBECONFIG", std::slice::from_ref(&path));
            task.node.grant_file = Some(path.clone());
        }
    }
    if run.tasks.iter().any(|task| task.node.grant_file.is_some()) {
        run.grant = Some(kubeconfig(wanted, cluster)?);
    }
    Ok(())
}

fn kubeconfig(wanted: &Wanted<'_>, cluster: &ProjectedState<'_>) -> Result<Grant, Diagnostic> {
    let host = cluster.control_plane_host()?;
    let master = cluster.node(host);
    let version = master.version.as_deref().unwrap_or_default().parse()?;
    let offline_config = offline_config(master.address, &version, &wanted.paths, BORROWED_HOURS)?;
    let issue = NodeOp::IssueKubeconfig { offline_config, hours: BORROWED_HOURS };
    Ok(Grant { host, line: wanted.line(&issue) })
}

fn calls(inputs: Inputs<'_>, image: Option<&Image>, task: &Task) -> Calls {
    let commands = task.lines.iter().filter(|line| line.effect == Effect::Unknown);
    let of_lines = commands.map(|line| Calls::in_text(&line.text)).reduce(Calls::with);
    let of_image = image.filter(|_| of_lines.is_some()).map(|it| it.calls(inputs.limits));
    of_lines.unwrap_or_default().with(of_image.unwrap_or_default())
}
