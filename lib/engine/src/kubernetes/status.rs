//! How Kubernetes stands, by what its hosts say. A fact that none could tell is `None`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_spec::record::{HostId, Node};
use jiff::Timestamp;
use serde::Serialize;

use super::remote::Call;
use super::sections::Sections;
use super::visit::Visit;
use super::{certificates, etcd};
use crate::{Cluster, Mode, Observer};

const FUNCTIONS: &str = include_str!("scripts/status.sh");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KubernetesStatus {
    pub version: String,
    /// The nearest expiry on any master that answers.
    pub certificates_expire: Option<Timestamp>,
    pub nodes: Vec<NodeStatus>,
    pub etcd: Vec<EtcdMember>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    /// `None`, like its address and role, for a node that the record lacks.
    pub host: Option<String>,
    pub name: String,
    pub address: Option<IpAddr>,
    pub role: Option<&'static str>,
    pub answers: Option<bool>,
    pub ready: Option<bool>,
    pub schedulable: Option<bool>,
    pub version: Option<String>,
    /// Whether the service runs. `None` too where the host is not meant to have it.
    pub balancer: Option<bool>,
    pub registry: Option<bool>,
    pub certificates_expire: Option<Timestamp>,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct EtcdMember {
    pub name: String,
    /// In hexadecimal, as etcdctl takes it.
    pub id: Option<String>,
    pub healthy: Option<bool>,
    pub leader: bool,
    pub learner: bool,
}

type Answers<'a> = BTreeMap<HostId, Result<Sections<'a>, &'a Diagnostic>>;

impl Cluster<'_> {
    /// `None` for a cluster without Kubernetes.
    pub fn kubernetes_status(
        self,
        mode: Mode,
        observer: &dyn Observer,
    ) -> Result<Option<KubernetesStatus>, Diagnostic> {
        if self.record.kubernetes.is_none() {
            return Ok(None);
        }
        let mut visit = Visit::new(self, observer)?;
        let (masters, functions) = (visit.masters(), [certificates::FUNCTIONS, FUNCTIONS].concat());
        let outputs = match mode {
            Mode::Offline => BTreeMap::new(),
            Mode::Online => visit.ask(&visit.all(), |id, host| {
                let function = if masters.contains(&id) { "show_master" } else { "show_worker" };
                Call::bare("ask how it stands", &functions, function).text(host)
            })?,
        };
        let answers: Answers<'_> = outputs
            .iter()
            .map(|(id, output)| (*id, output.as_deref().map(Sections::new)))
            .collect();
        let mut nodes: Vec<NodeStatus> = visit
            .nodes
            .iter()
            .map(|(id, node)| of_host(visit.name(*id), node, answers.get(id)))
            .collect();
        add_what_the_api_says(&mut nodes, &answers);
        Ok(Some(KubernetesStatus {
            certificates_expire: nodes.iter().filter_map(|node| node.certificates_expire).min(),
            nodes,
            etcd: etcd_members(&visit.nodes, &answers),
            version: visit.version,
        }))
    }
}

fn of_host(
    host: String,
    node: &Node,
    answer: Option<&Result<Sections<'_>, &Diagnostic>>,
) -> NodeStatus {
    let mut status = NodeStatus {
        name: node.name.clone(),
        address: Some(node.address),
        role: Some(if node.is_master { "master" } else { "worker" }),
        answers: answer.map(Result::is_ok),
        version: node.version.clone(),
        ..NodeStatus::default()
    };
    match answer {
        Some(Ok(sections)) => {
            let runs = |service| sections.first(service).map(|state| state == "active");
            (status.balancer, status.registry) = (runs("balancer"), runs("registry"));
            status.certificates_expire =
                certificates::read(&host, sections).iter().map(|it| it.expires).min();
            if sections.first("parked").is_some() {
                status.error =
                    Some("a restore has stopped its control plane; give it again".into());
            } else if node.is_master && sections.first("nodes").is_none() {
                status.error = Some("its API server does not answer".into());
            }
        }
        Some(Err(error)) => status.error = Some(error.message.clone()),
        None => {}
    }
    NodeStatus { host: Some(host), ..status }
}

fn add_what_the_api_says(nodes: &mut Vec<NodeStatus>, answers: &Answers<'_>) {
    let mut lists = answers.values().flatten().map(|sections| sections.lines("nodes"));
    let Some(lines) = lists.find(|lines| !lines.is_empty()) else { return };
    let mut places: BTreeMap<String, usize> =
        nodes.iter().map(|node| node.name.clone()).zip(0..).collect();
    for line in lines {
        let fields: Vec<&str> = line.split(',').collect();
        let &[name, version, is_cordoned, ready] = fields.as_slice() else { continue };
        let place = places.remove(name).unwrap_or_else(|| {
            nodes.push(NodeStatus { name: name.to_owned(), ..NodeStatus::default() });
            nodes.len() - 1
        });
        let node = &mut nodes[place];
        (node.ready, node.schedulable) = (Some(ready == "True"), Some(is_cordoned != "true"));
        node.version = Some(version.to_owned());
    }
    for place in places.into_values() {
        nodes[place].ready = Some(false);
        nodes[place].error.get_or_insert_with(|| "the API has no such node".to_owned());
    }
}

/// Without a quorum etcd lists no members, and then each master speaks for its own.
fn etcd_members(nodes: &[(HostId, Node)], answers: &Answers<'_>) -> Vec<EtcdMember> {
    let own = |(id, node): &(HostId, Node)| {
        let sections = answers.get(id)?.as_ref().ok();
        if !node.is_master || sections.is_some_and(|it| it.first("etcd-external").is_some()) {
            return None;
        }
        let standing = sections.and_then(etcd::standing);
        Some(EtcdMember {
            name: node.name.clone(),
            id: standing.as_ref().map(|it| format!("{:x}", it.header.member_id)),
            healthy: sections.map(|it| it.first("etcd-health").is_some()),
            leader: standing.as_ref().is_some_and(|it| it.leader == it.header.member_id),
            learner: standing.is_some_and(|it| it.is_learner),
        })
    };
    let of_masters: Vec<EtcdMember> = nodes.iter().filter_map(own).collect();
    let Some(listed) = answers.values().flatten().find_map(etcd::members) else {
        return of_masters;
    };
    let complete = |member: etcd::Member| {
        let id = Some(format!("{:x}", member.id));
        let known = of_masters.iter().find(|it| it.id == id || it.name == member.name);
        EtcdMember {
            healthy: known.and_then(|it| it.healthy),
            leader: known.is_some_and(|it| it.leader),
            learner: member.is_learner,
            name: member.name,
            id,
        }
    };
    let mut members: Vec<EtcdMember> = listed.into_iter().map(complete).collect();
    members.sort_by(|a, b| a.name.cmp(&b.name));
    members
}
