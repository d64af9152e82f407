//! How a node stands, by what its host says.

use caulk_base::Diagnostic;
use caulk_spec::Program;
use jiff::Timestamp;
use serde::Serialize;

use super::{Certificate, EtcdStatus, Probe, certificates};
use crate::NodePaths;
use crate::script::{PROBES, Script};
use crate::sections::Sections;

pub struct Status {
    pub is_master: bool,
}

#[derive(Debug)]
pub struct NodeReport {
    /// Whether the service runs. It is `None` where the host does not have that service.
    pub balancer: Option<bool>,
    pub registry: Option<bool>,
    pub keepalived: Option<bool>,
    pub certificates: Vec<Certificate>,
    pub is_stopped_for_restore: bool,
    /// Whether the timer runs, and its last snapshot has not failed. It is `None` where there is no timer.
    pub takes_snapshots: Option<bool>,
    pub latest_snapshot: Option<SavedSnapshot>,
    /// This is `None` on a worker, and where etcd is external.
    pub etcd: Option<EtcdStatus>,
    /// The Nodes that this master's API server lists. There are none if it does not answer.
    pub nodes: Vec<ListedNode>,
}

/// A snapshot of etcd on a master, from the timer or from before an upgrade.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SavedSnapshot {
    pub taken: Timestamp,
    pub path: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ListedNode {
    pub name: String,
    pub kubelet_version: String,
    pub is_cordoned: bool,
    pub is_ready: bool,
}

impl Probe for Status {
    type Answer = NodeReport;
    const PURPOSE: &'static str = "ask how it stands";

    fn program(&self, paths: &NodePaths) -> Program {
        let script = Script::with(PROBES).call("show_services");
        script.call_if(self.is_master, "show_control_plane").program(paths)
    }

    fn parse(&self, output: &str) -> Result<NodeReport, Diagnostic> {
        let sections = Sections::new(output);
        let runs = |service| sections.first(service).map(|state| state == "active");
        Ok(NodeReport {
            balancer: runs("balancer"),
            registry: runs("registry"),
            keepalived: runs("keepalived"),
            certificates: if self.is_master { certificates::read(&sections)? } else { Vec::new() },
            is_stopped_for_restore: sections.first("stopped").is_some(),
            takes_snapshots: runs("snapshot-timer")
                .map(|runs| runs && sections.first("snapshot-result") == Some("success")),
            latest_snapshot: sections
                .lines("snapshots")
                .iter()
                .filter_map(|it| SavedSnapshot::parse(it))
                .max(),
            etcd: EtcdStatus::read(&sections),
            nodes: sections.lines("nodes").iter().filter_map(|it| ListedNode::parse(it)).collect(),
        })
    }
}

impl SavedSnapshot {
    fn parse(path: &str) -> Option<Self> {
        let (stamp, _) = path.rsplit('/').next()?.split_once('-')?;
        Some(Self { taken: stamp.parse().ok()?, path: path.to_owned() })
    }
}

impl ListedNode {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split(',').collect();
        let &[name, version, unschedulable, ready] = fields.as_slice() else { return None };
        Some(Self {
            name: name.to_owned(),
            kubelet_version: version.to_owned(),
            is_cordoned: unschedulable == "true",
            is_ready: ready == "True",
        })
    }
}
