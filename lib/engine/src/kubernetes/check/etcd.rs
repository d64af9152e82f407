//! Checks that etcd can take the step that an upgrade would give it.

use std::collections::BTreeSet;

use caulk_kubeadm::EtcdUpgrade;
use caulk_kubeadm::probe::OwnEtcdMember;
use caulk_spec::record::{HostId, StepKind};

use super::{Check, Finding};
use crate::Proposal;
use crate::kubernetes::remote;

impl Proposal<'_> {
    pub(crate) fn check_etcd_upgrade(&mut self) -> Vec<Finding> {
        let Some(kubernetes) = self.plan.kubernetes.clone() else { return Vec::new() };
        let Some(new) = &kubernetes.etcd_tag else { return Vec::new() };
        let upgrades = self.plan.steps.iter().filter(|step| step.kind == StepKind::Upgrade);
        let upgraded = upgrades.flat_map(|step| &step.tasks).map(|task| task.host());
        let masters: BTreeSet<HostId> =
            upgraded.filter(|it| kubernetes.masters.contains(it)).collect();

        let paths = self.layout.node_paths(&self.cluster.record);
        let members = self.fleet.ask(&masters, |_, host| remote::ask(host, &OwnEtcdMember, &paths));
        let mut findings = Vec::new();
        for (id, member) in members {
            let image = member.map(|member| member.image).unwrap_or_default();
            let old =
                image.split('@').next().and_then(|it| it.rsplit(':').next()).unwrap_or_default();
            let mend = |first: &str| {
                format!(
                    "first run etcd {first} or later: carry its image, and set etcd.local.imageTag"
                )
            };
            let mut finding = match EtcdUpgrade::between(old, new) {
                Some(EtcdUpgrade::Safe) => continue,
                Some(EtcdUpgrade::Forbidden(first)) => {
                    Finding::error(Check::Etcd, format!("etcd {old} cannot be upgraded to {new}"))
                        .mend(mend(&first))
                }
                Some(EtcdUpgrade::NotAdvised(first)) => {
                    let problem =
                        format!("etcd advises against going from {old} straight to {new}");
                    Finding::warning(Check::Etcd, problem).mend(mend(&first))
                }
                None => Finding::warning(
                    Check::Etcd,
                    format!("it is not known whether its etcd can be upgraded to {new}"),
                )
                .mend("see etcd's upgrade guide for the version that it runs"),
            };
            finding.ignore(&self.cluster.ignored_checks);
            findings.push(finding.on(&self.cluster.record.hosts[&id].to_string()));
        }
        findings
    }
}
