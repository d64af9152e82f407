//! Asks a running cluster which container images it uses.

use std::collections::BTreeSet;

use caulk_base::Diagnostic;
use caulk_kubeadm::NodePaths;
use caulk_kubeadm::probe::{ImageSettings, WorkloadObjects};
use caulk_plan::ImageUses;
use caulk_spec::Record;
use caulk_spec::record::HostId;

use super::remote;
use crate::fleet::Fleet;

/// It fails unless a master lists every workload. A node that is down is passed over, since the
/// API has its Pods.
pub(crate) fn image_uses(
    fleet: &mut Fleet,
    record: &Record,
    paths: &NodePaths,
) -> Result<ImageUses, Diagnostic> {
    let mut uses = ImageUses::default();
    uses.add_text(&workloads(fleet, record, paths)?);
    let nodes: BTreeSet<HostId> = record.members().map(|(id, _)| id).collect();
    for (id, settings) in fleet.ask(&nodes, |_, host| remote::ask(host, &ImageSettings, paths)) {
        uses.add_text(&settings.map_err(|error| error.context(&record.hosts[&id]))?);
    }
    Ok(uses)
}

fn workloads(fleet: &mut Fleet, record: &Record, paths: &NodePaths) -> Result<String, Diagnostic> {
    let mut failure = Diagnostic::error("no master answers");
    for (id, _) in record.members().filter(|(_, node)| node.is_master) {
        let Some(host) = fleet.host(id) else { continue };
        match remote::ask(host, &WorkloadObjects, paths) {
            Ok(objects) => return Ok(objects),
            Err(error) => failure = error.context(&record.hosts[&id]),
        }
    }
    Err(failure.help("`caulk status` shows how the masters stand"))
}
