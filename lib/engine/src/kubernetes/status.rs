//! How Kubernetes stands, by what its hosts say. A fact that none could tell is `None`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_kubeadm::probe::{ListedMember, ListedNode, NodeReport, SavedSnapshot, Status};
use caulk_spec::Record;
use caulk_spec::record::{HostId, Node};
use jiff::Timestamp;
use serde::Serialize;

use super::nodes::{Answers, Nodes};
use crate::fleet::Fleet;
use crate::{Cluster, Mode, Observer};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KubernetesStatus {
    pub version: String,
    /// The nearest expiry on any master that answers.
    pub certificates_expire: Option<Timestamp>,
    /// The latest snapshot of etcd on any master that answers.
    pub latest_snapshot: Option<LatestSnapshot>,
    pub nodes: Vec<NodeStatus>,
    pub etcd: Vec<EtcdMember>,
}

#[derive(Serialize)]
pub struct LatestSnapshot {
    pub host: String,
    #[serde(flatten)]
    pub snapshot: SavedSnapshot,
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
    pub keepalived: Option<bool>,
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

impl KubernetesStatus {
    /// The names of the nodes and the etcd members that were looked at, and are not well.
    pub(crate) fn unwell(&self) -> impl Iterator<Item = String> {
        let now = Timestamp::now();
        let nodes = self.nodes.iter().filter(move |node| {
            node.error.is_some()
                || [node.ready, node.balancer, node.registry, node.keepalived]
                    .contains(&Some(false))
                || node.certificates_expire.is_some_and(|time| time <= now)
        });
        let members = self.etcd.iter().filter(|member| member.healthy != Some(true));
        let nodes = nodes.map(|node| format!("node {}", node.name));
        nodes.chain(members.map(|member| format!("etcd member {}", member.name)))
    }
}

/// Returns `None` for a cluster without Kubernetes.
pub fn status(
    cluster: &Cluster<'_>,
    mode: Mode,
    observer: &dyn Observer,
) -> Result<Option<KubernetesStatus>, Diagnostic> {
    status_and_fleet(cluster, mode, observer).map(|(status, _)| status)
}

/// The same, with the connections to the nodes that were asked.
pub(crate) fn status_and_fleet(
    cluster: &Cluster<'_>,
    mode: Mode,
    observer: &dyn Observer,
) -> Result<(Option<KubernetesStatus>, Fleet), Diagnostic> {
    let record = &cluster.record;
    if record.kubernetes.is_none() {
        return Ok((None, Fleet::new(cluster)));
    }
    let mut hosts = Nodes::of(cluster, observer)?;
    let mut answers = Answers::new();
    for is_master in [true, false].into_iter().filter(|_| mode == Mode::Online) {
        let of_role = record.members().filter(|(_, node)| node.is_master == is_master);
        answers.extend(hosts.ask(&of_role.map(|(id, _)| id).collect(), &Status { is_master })?);
    }
    let mut nodes: Vec<NodeStatus> = record
        .members()
        .map(|(id, node)| of_host(hosts.name(id), node, answers.get(&id)))
        .collect();
    if let Some(report) = answers.values().flatten().find(|report| !report.nodes.is_empty()) {
        add_what_the_api_says(&mut nodes, &report.nodes);
    }
    let snapshots = answers
        .iter()
        .filter_map(|(id, it)| Some((it.as_ref().ok()?.latest_snapshot.clone()?, *id)));
    let status = KubernetesStatus {
        latest_snapshot: snapshots
            .max()
            .map(|(snapshot, id)| LatestSnapshot { host: hosts.name(id), snapshot }),
        certificates_expire: nodes.iter().filter_map(|node| node.certificates_expire).min(),
        nodes,
        etcd: etcd_members(record, &answers),
        version: hosts.state.version.clone(),
    };
    Ok((Some(status), hosts.into_fleet()))
}

fn of_host(
    host: String,
    node: &Node,
    answer: Option<&Result<NodeReport, Diagnostic>>,
) -> NodeStatus {
    let mut status = NodeStatus {
        host: Some(host),
        name: node.name.clone(),
        address: Some(node.address),
        role: Some(if node.is_master { "master" } else { "worker" }),
        answers: answer.map(Result::is_ok),
        version: node.version.clone(),
        ..NodeStatus::default()
    };
    match answer {
        Some(Ok(report)) => {
            status.balancer = report.balancer;
            status.registry = report.registry;
            status.keepalived = report.keepalived;
            status.certificates_expire = report.certificates.iter().map(|it| it.expires).min();
            if report.is_stopped_for_restore {
                status.error =
                    Some("a restore has stopped its control plane; give it again".into());
            } else if node.is_master && report.nodes.is_empty() {
                status.error = Some("its API server does not answer".into());
            } else if report.keepalived == Some(false) {
                status.error = Some("its unit caulk-vip does not run".into());
            } else if report.takes_snapshots == Some(false) {
                let error =
                    "it takes no snapshots of etcd; `journalctl -u 'caulk-snapshot*'` says why";
                status.error = Some(error.into());
            }
        }
        Some(Err(error)) => status.error = Some(error.message.clone()),
        None => {}
    }
    status
}

fn add_what_the_api_says(nodes: &mut Vec<NodeStatus>, listed: &[ListedNode]) {
    let mut places: BTreeMap<String, usize> =
        nodes.iter().map(|node| node.name.clone()).zip(0..).collect();
    for found in listed {
        let place = places.remove(&found.name).unwrap_or_else(|| {
            nodes.push(NodeStatus { name: found.name.clone(), ..NodeStatus::default() });
            nodes.len() - 1
        });
        let node = &mut nodes[place];
        // The API goes on calling a node Ready for some time after it has lost power.
        node.ready =
            Some(found.is_ready).filter(|is_ready| !is_ready || node.answers != Some(false));
        node.schedulable = Some(!found.is_cordoned);
        node.version = Some(found.kubelet_version.clone());
    }
    for place in places.into_values() {
        nodes[place].ready = Some(false);
        nodes[place].error.get_or_insert_with(|| "the API has no such node".to_owned());
    }
}

/// Without a quorum etcd lists no members, and then each master speaks for its own.
fn etcd_members(record: &Record, answers: &Answers<NodeReport>) -> Vec<EtcdMember> {
    let own = |(id, node): (HostId, &Node)| {
        let etcd = match answers.get(&id).filter(|_| node.is_master)? {
            Ok(report) => Some(report.etcd.as_ref()?),
            Err(_) => None,
        };
        let endpoint = etcd.and_then(|etcd| etcd.endpoint.as_ref());
        Some(EtcdMember {
            name: node.name.clone(),
            id: endpoint.map(|it| format!("{:x}", it.member_id())),
            healthy: etcd.map(|it| it.is_healthy),
            leader: endpoint.is_some_and(|it| it.is_leader()),
            learner: endpoint.is_some_and(|it| it.is_learner),
        })
    };
    let of_masters: Vec<EtcdMember> = record.members().filter_map(own).collect();
    let mut reports = answers.values().flatten();
    let Some(listed) = reports.find_map(|it| it.etcd.as_ref()?.members.as_ref()) else {
        return of_masters;
    };
    let complete = |member: &ListedMember| {
        let id = Some(format!("{:x}", member.id));
        let known = of_masters.iter().find(|it| it.id == id || it.name == member.name);
        EtcdMember {
            healthy: known.and_then(|it| it.healthy),
            leader: known.is_some_and(|it| it.leader),
            learner: member.is_learner,
            name: member.name.clone(),
            id,
        }
    };
    let mut members: Vec<EtcdMember> = listed.iter().map(complete).collect();
    members.sort_by(|a, b| a.name.cmp(&b.name));
    members
}
