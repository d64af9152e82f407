//! Checks, before a cluster is mended for new addresses, that its nodes really have them.

use std::collections::BTreeSet;

use caulk_kubeadm::survey::{Questions, Survey};
use caulk_plan::kubernetes::Kubernetes;
use caulk_spec::record::{HostId, Node, StepKind};

use super::rules::subnets;
use super::{Check, Finding};
use crate::Proposal;
use crate::kubernetes::remote;

impl Proposal<'_> {
    /// Every node is looked at, since one that is reached by its name may have moved unannounced.
    pub(crate) fn check_new_addresses(&mut self) -> Vec<Finding> {
        let moves = self.plan.steps.iter().any(|step| step.kind == StepKind::Readdress);
        let Some(kubernetes) = self.plan.kubernetes.clone().filter(|_| moves) else {
            return Vec::new();
        };
        let record = &self.cluster.record;
        let redirects = self.plan.tasks().filter(|task| task.key.kind == StepKind::RedirectPeers);
        let redirecting: BTreeSet<HostId> = redirects.map(|task| task.host()).collect();
        let paths = self.layout.node_paths(record);
        let questions =
            Questions { tools: vec!["ip", "iptables", "ip6tables"], ..Questions::default() };
        let members = record.members().map(|(id, _)| id).collect();

        let mut findings = Vec::new();
        for (id, survey) in
            self.fleet.ask(&members, |_, host| remote::survey(host, &questions, &paths))
        {
            let host = &record.hosts[&id];
            let Some(node) = &host.node else { continue };
            let of_host = match survey {
                Ok(survey) => {
                    let tools = redirecting.contains(&id).then(|| lacking_tool(node, &survey));
                    [address(node, &survey), subnet(node, &kubernetes), tools.flatten()]
                }
                Err(error) => [Some(Finding::obstacle(Check::Login, error)), None, None],
            };
            findings.extend(of_host.into_iter().flatten().map(|it| it.on(&host.to_string())));
        }
        findings.iter_mut().for_each(|finding| finding.ignore(&self.cluster.ignored_checks));
        findings
    }
}

fn address(node: &Node, survey: &Survey) -> Option<Finding> {
    let own = &survey.network.addresses;
    (!own.contains(&node.address)).then(|| {
        let own = Vec::from_iter(own.iter().map(ToString::to_string)).join(", ");
        Finding::error(Check::Address, format!("none of its interfaces has {}", node.address))
            .mend(format!("give `caulk readdress` the node's old address with one of these: {own}"))
    })
}

fn subnet(node: &Node, kubernetes: &Kubernetes) -> Option<Finding> {
    let mut own = subnets(&kubernetes.pod_subnet).chain(subnets(&kubernetes.service_subnet));
    let subnet = own.find(|subnet| subnet.contains(&node.address))?;
    let problem = format!("its address {} lies in the cluster's own subnet {subnet}", node.address);
    Some(Finding::error(Check::Subnets, problem).mend("give the host an address outside it"))
}

fn lacking_tool(node: &Node, survey: &Survey) -> Option<Finding> {
    let tables = if node.address.is_ipv4() { "iptables" } else { "ip6tables" };
    let tool = ["ip", tables].into_iter().find(|tool| !survey.tools.contains(*tool))?;
    let problem = format!("it has no {tool}, by which etcd is led to the new addresses");
    Some(Finding::error(Check::Tools, problem).mend("install it on the masters"))
}
