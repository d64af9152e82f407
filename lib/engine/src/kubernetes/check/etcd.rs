//! Checks that etcd can take each step that an upgrade would give it.

use std::collections::BTreeSet;

use caulk_kubeadm::EtcdUpgrade;
use caulk_kubeadm::probe::OwnEtcdMember;
use caulk_plan::kubernetes::Kubernetes;
use caulk_spec::record::{HostId, StepKind};

use super::{Check, Finding};
use crate::Proposal;
use crate::kubernetes::remote;

impl Proposal<'_> {
    pub(crate) fn check_etcd_upgrade(&mut self) -> Vec<Finding> {
        let Some(kubernetes) = &self.plan.kubernetes else { return Vec::new() };
        let route: Vec<&Kubernetes> =
            self.plan.via.iter().chain([kubernetes]).map(|it| &**it).collect();
        let tags: Vec<&str> = route.iter().filter_map(|it| it.etcd_tag.as_deref()).collect();
        if tags.is_empty() {
            return Vec::new();
        }
        let record = &self.cluster.record;
        let upgrades = self.plan.steps.iter().filter(|step| step.kind == StepKind::Upgrade);
        let upgraded = upgrades.flat_map(|step| &step.tasks).map(|task| task.host());
        let masters: BTreeSet<HostId> = upgraded
            .filter(|it| kubernetes.masters.contains(it) && record.is_member(*it))
            .collect();

        let paths = self.layout.node_paths(record);
        let members = self.fleet.ask(&masters, |_, host| remote::ask(host, &OwnEtcdMember, &paths));
        let mut findings = Vec::new();
        for (id, member) in members {
            let image = member.map(|member| member.image).unwrap_or_default();
            let running =
                image.split('@').next().and_then(|it| it.rsplit(':').next()).unwrap_or_default();
            let of_steps = EtcdUpgrade::along(running, &tags).into_iter().filter_map(judge);
            for mut finding in of_steps.chain(image_that_comes_too_late(running, &route)) {
                finding.ignore(&self.cluster.ignored_checks);
                findings.push(finding.on(&record.hosts[&id].to_string()));
            }
        }
        findings
    }
}

fn judge((old, new, upgrade): (&str, &str, Option<EtcdUpgrade>)) -> Option<Finding> {
    let mend = |first: &str| {
        format!("first run etcd {first} or later: carry its image, and set etcd.local.imageTag")
    };
    Some(match upgrade {
        Some(EtcdUpgrade::Safe) => return None,
        Some(EtcdUpgrade::Forbidden(first)) => {
            Finding::error(Check::Etcd, format!("etcd {old} cannot be upgraded to {new}"))
                .mend(mend(&first))
        }
        Some(EtcdUpgrade::NotAdvised(first)) => {
            let problem = format!("etcd advises against going from {old} straight to {new}");
            Finding::warning(Check::Etcd, problem).mend(mend(&first))
        }
        None => Finding::warning(
            Check::Etcd,
            format!("it is not known whether its etcd can be upgraded to {new}"),
        )
        .mend("see etcd's upgrade guide for the version that it runs"),
    })
}

/// The Clusterfile's `imageTag` holds for every pass, while a rootfs' images come only with its own.
fn image_that_comes_too_late(running: &str, route: &[&Kubernetes]) -> Option<Finding> {
    let (first, later) = route.split_first()?;
    let tag = first.etcd_tag.as_ref().filter(|tag| *tag != running && !first.carries_etcd)?;
    let carrier = later.iter().find(|it| it.carries_etcd && it.etcd_tag == first.etcd_tag)?;
    let problem = format!(
        "the upgrade to {} would run etcd {tag}, whose image comes only with {}",
        first.version, carrier.version
    );
    let mend = "leave etcd.local.imageTag out, so that each version runs the etcd that it carries";
    Some(Finding::error(Check::Etcd, problem).mend(mend))
}
