//! Checking hosts before they become nodes, with every problem reported at once.

mod addresses;
mod connectivity;
mod etcd;
mod finding;
mod rootfs;
mod rules;
mod vip;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::survey::Survey;
use caulk_plan::Fact;
use caulk_plan::kubernetes::Kubernetes;
use caulk_spec::Record;
use caulk_spec::record::{HostId, StepKey, StepKind};
use serde::Serialize;

pub use self::finding::{Check, Finding, Level};
use self::rootfs::Rootfs;
use self::rules::{Needs, Stage, Subject};
use super::naming::node_of;
use super::remote;
use crate::{Cluster, Mode, Observer, Proposal, Request};

/// As JSON this is a public format.
#[derive(Serialize)]
pub struct CheckReport {
    pub version: u32,
    pub cluster: String,
    /// The version that hosts were checked for. With none, they were only logged in to.
    pub kubernetes: Option<String>,
    pub hosts: Vec<String>,
    pub findings: Vec<Finding>,
}

/// Checks all the hosts that the cluster would have after the request. It changes nothing.
pub fn check(
    cluster: Cluster<'_>,
    request: Request,
    observer: &dyn Observer,
) -> Result<CheckReport, Diagnostics> {
    let mut proposal = Proposal::new(cluster, request, Mode::Offline, observer)?;
    let record = &proposal.cluster.record;
    let staying = record.hosts.iter().filter(|(_, host)| !host.leaving);
    let (ids, hosts): (BTreeSet<HostId>, Vec<String>) =
        staying.map(|(id, host)| (*id, host.to_string())).unzip();
    proposal.fleet.observe(&proposal.cluster, &ids, observer)?;
    proposal.take_in_facts();

    let record = &proposal.cluster.record;
    let lost = proposal.fleet.lost.iter().map(|(id, loss)| {
        Finding::obstacle(Check::Login, loss.error.clone()).on(&record.hosts[id].to_string())
    });
    let mut findings: Vec<Finding> = lost.collect();
    let kubernetes = proposal.plan.kubernetes.clone();
    if let Some(kubernetes) = &kubernetes {
        let nodes = kubernetes.nodes().collect();
        findings.extend(proposal.examine(kubernetes, &nodes)?);
        findings.extend(proposal.check_etcd_upgrade());
        findings.extend(proposal.check_vip());
    }
    if !findings.iter().any(Finding::is_error) {
        // What is now known of the hosts may be more than the images can be rendered for.
        proposal.replan()?;
    }
    Ok(CheckReport {
        version: crate::report::VERSION,
        cluster: proposal.cluster.record.name.to_string(),
        kubernetes: kubernetes.map(|kubernetes| kubernetes.version.to_string()),
        hosts,
        findings,
    })
}

impl Proposal<'_> {
    /// Names the hosts that are about to become nodes, and judges those of them that answer.
    pub(crate) fn check_newcomers(&mut self) -> Result<Vec<Finding>, Diagnostic> {
        match self.plan.kubernetes.clone().filter(|_| !self.plan.newcomers.is_empty()) {
            Some(kubernetes) => self.examine(&kubernetes, &self.plan.newcomers.clone()),
            None => Ok(Vec::new()),
        }
    }

    /// The findings come host by host, the errors of each first.
    fn examine(
        &mut self,
        kubernetes: &Kubernetes,
        judged: &BTreeSet<HostId>,
    ) -> Result<Vec<Finding>, Diagnostic> {
        let data_root = self.cluster.layout().root;
        let questions = rules::questions(&data_root);
        let paths = self.layout.node_paths(&self.cluster.record);
        let masters: BTreeSet<HostId> = kubernetes.masters.iter().copied().collect();
        let mut findings = Vec::new();
        let mut surveys = BTreeMap::new();
        let asked =
            judged.iter().chain(&masters).chain(&kubernetes.registry.hosts).copied().collect();
        for (id, survey) in
            self.fleet.ask(&asked, |_, host| remote::survey(host, &questions, &paths))
        {
            match survey {
                Ok(survey) => {
                    if judged.contains(&id) {
                        findings.extend(self.admit(id, &survey, kubernetes));
                    }
                    surveys.insert(id, survey);
                }
                Err(error) if judged.contains(&id) => {
                    let host = self.cluster.record.hosts[&id].to_string();
                    findings.push(Finding::obstacle(Check::Login, error).on(&host));
                }
                Err(_) => {}
            }
        }

        self.take_in_facts();
        let record = &self.cluster.record;
        let known =
            record.hosts.iter().filter(|(id, host)| !host.leaving || record.is_member(**id));
        let subjects: Vec<Subject<'_>> = known
            .map(|(id, host)| Subject {
                host: host.to_string(),
                stage: stage(record, *id),
                is_master: masters.contains(id),
                node: host.node.as_ref(),
                survey: surveys.get(id),
                is_judged: judged.contains(id),
            })
            .collect();
        let image = self.catalog.open(&record.images[&kubernetes.rootfs].digest, None)?;
        let needs = Needs { kubernetes, rootfs: &Rootfs::read(&image.tree), data_root: &data_root };
        findings.extend(rules::judge(&needs, &subjects));
        let site = connectivity::Site { record, kubernetes, surveys: &surveys, judged };
        findings.extend(site.try_ports(&mut self.fleet, &paths));

        findings.iter_mut().for_each(|finding| finding.ignore(&self.cluster.ignored_checks));
        let places: HashMap<&String, usize> = subjects.iter().map(|it| &it.host).zip(0..).collect();
        findings.sort_by_key(|it| (places.get(&it.host).copied(), it.level, it.check));
        Ok(findings)
    }

    /// Names a host unless it is a node already, and sees that there are programs for it.
    fn admit(&mut self, id: HostId, survey: &Survey, kubernetes: &Kubernetes) -> Vec<Finding> {
        let record = &self.cluster.record;
        let mut obstacles = Vec::new();
        if !record.is_member(id) {
            match node_of(record, id, survey, kubernetes.masters.contains(&id)) {
                Ok(node) => self.fleet.observed.facts.push(Fact::Node(id, Box::new(node))),
                Err(error) => obstacles.push(Finding::obstacle(Check::Address, error)),
            }
        }
        let host = &record.hosts[&id];
        let rootfs = &record.images[&kubernetes.rootfs];
        let opened = self.catalog.open(&rootfs.digest, host.platform.as_ref());
        let lacking = opened.err().map(|error| error.context(&rootfs.name));
        let caulk = host.platform.as_ref().and_then(|it| self.cluster.context.caulk_for(it).err());
        let lacking = lacking.into_iter().chain(caulk);
        obstacles.extend(lacking.map(|error| Finding::obstacle(Check::Architecture, error)));
        obstacles.into_iter().map(|finding| finding.on(&host.to_string())).collect()
    }
}

fn stage(record: &Record, id: HostId) -> Stage {
    // The rootfs' own check installs nothing. A cleaning that stopped halfway leaves much behind.
    let mut steps = record.steps.range(StepKey::all_of(id));
    let has_traces = steps.any(|(key, state)| match key.kind {
        StepKind::Check => false,
        StepKind::Clean => state.attempt.is_some(),
        kind => kind.sets_up_node(),
    });
    match (record.is_member(id), has_traces) {
        (true, _) => Stage::Member,
        (false, true) => Stage::Begun,
        (false, false) => Stage::Untouched,
    }
}
