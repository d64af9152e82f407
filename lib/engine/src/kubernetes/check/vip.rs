//! Checks that each master which is to start keepalived can hold `spec.vip`.

use std::collections::BTreeSet;
use std::net::IpAddr;

use caulk_kubeadm::probe::AddressIsTaken;
use caulk_kubeadm::survey::{Questions, Survey};
use caulk_plan::Task;
use caulk_spec::record::{HostId, StepKind};

use super::{Check, Finding};
use crate::Proposal;
use crate::kubernetes::remote;

impl Proposal<'_> {
    pub(crate) fn check_vip(&mut self) -> Vec<Finding> {
        let Some(kubernetes) = self.plan.kubernetes.clone() else { return Vec::new() };
        let starts: Vec<&Task> =
            self.plan.tasks().filter(|it| it.key.kind == StepKind::StartVip).collect();
        let Some((vip, first)) = kubernetes.vip.zip(starts.first()) else { return Vec::new() };
        let record = &self.cluster.record;
        let paths = self.layout.node_paths(record);
        let masters: BTreeSet<HostId> = starts.iter().map(|task| task.host()).collect();
        let questions = Questions { tools: vec!["keepalived"], ..Questions::default() };

        let mut findings = Vec::new();
        for (id, survey) in
            self.fleet.ask(&masters, |_, host| remote::survey(host, &questions, &paths))
        {
            let host = &record.hosts[&id];
            let survey = match survey {
                Ok(survey) => survey,
                Err(error) => {
                    findings.push(Finding::obstacle(Check::Login, error).on(&host.to_string()));
                    continue;
                }
            };
            // A host that could not be named has a finding for that.
            let Some(node) = &host.node else { continue };
            let lacks_program = survey.tools.is_empty() && !kubernetes.brings_keepalived;
            let lack = lacks_program.then(|| {
                Finding::error(Check::Vip, "neither it nor the rootfs has keepalived")
                    .mend("install it on the masters, or where the rootfs is built")
            });
            let of_host = lack.into_iter().chain(judge_subnet(vip, node.address, &survey));
            findings.extend(of_host.map(|finding| finding.on(&host.to_string())));
        }

        let was_held = record.kubernetes.as_ref().is_some_and(|state| state.vip == Some(vip));
        let mut steps = record.steps.iter().filter(|(key, _)| key.kind == StepKind::StartVip);
        let may_be_held =
            steps.any(|(_, it)| it.attempt.is_some() || (was_held && it.success.is_some()));
        if findings.is_empty() && !may_be_held {
            let id = first.host();
            let answer = self
                .fleet
                .ask(&[id].into(), |_, host| remote::ask(host, &AddressIsTaken(vip), &paths));
            let finding = answer.into_iter().find_map(|(_, is_taken)| match is_taken {
                Ok(false) => None,
                Ok(true) => Some(
                    Finding::error(Check::Vip, format!("another machine has {vip}"))
                        .mend(FREE_ADDRESS),
                ),
                Err(error) => Some(Finding::error(Check::Vip, error.message).mend("try again")),
            });
            findings.extend(finding.map(|finding| finding.on(&record.hosts[&id].to_string())));
        }
        findings.iter_mut().for_each(|finding| finding.ignore(&self.cluster.ignored_checks));
        findings
    }
}

const FREE_ADDRESS: &str =
    "give spec.vip a free address in the masters' subnet; `readdress` takes it as OLD=NEW";

fn judge_subnet(vip: IpAddr, own: IpAddr, survey: &Survey) -> Option<Finding> {
    let links = survey.network.links.iter().map(|(subnet, _)| subnet);
    let mut shared = links.filter(|subnet| subnet.contains(&own) && subnet.contains(&vip));
    let problem = match shared.next() {
        None => format!("{vip} is not in the subnet of its address {own}"),
        Some(subnet) if [subnet.network(), subnet.broadcast(), own].contains(&vip) => {
            format!("{vip} is not free in {subnet}")
        }
        Some(_) => return None,
    };
    Some(Finding::error(Check::Vip, problem).mend(FREE_ADDRESS))
}
