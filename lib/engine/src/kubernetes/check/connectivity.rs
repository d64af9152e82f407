//! Tries the ports that the hosts need of each other, and names each pair that is blocked.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use caulk_kubeadm::probe::{DismissStandIn, Endpoint, Knock, Response, StandIn};
use caulk_kubeadm::survey::Survey;
use caulk_kubeadm::{NodePaths, ports};
use caulk_plan::kubernetes::Kubernetes;
use caulk_spec::Record;
use caulk_spec::record::{HostId, Node};

use super::{Check, Finding};
use crate::fleet::Fleet;
use crate::kubernetes::remote;

pub(super) struct Site<'a> {
    pub(super) record: &'a Record,
    pub(super) kubernetes: &'a Kubernetes,
    pub(super) surveys: &'a BTreeMap<HostId, Survey>,
    pub(super) judged: &'a BTreeSet<HostId>,
}

/// By the host that connects, and then by the one that listens.
type Flows = BTreeMap<HostId, BTreeMap<HostId, Vec<(Endpoint, &'static str)>>>;

impl Site<'_> {
    pub(super) fn try_ports(&self, fleet: &mut Fleet, paths: &NodePaths) -> Vec<Finding> {
        let flows = self.flows();
        let mut unserved = BTreeMap::<HostId, BTreeSet<SocketAddr>>::new();
        for (to, endpoints) in flows.values().flatten() {
            let free = endpoints.iter().filter(|(it, _)| !it.is_udp && !self.serves(*to, it));
            // A node's own service may be about to take its port again.
            for (endpoint, _) in free.filter(|_| !self.record.is_member(*to)) {
                unserved.entry(*to).or_default().insert(endpoint.socket);
            }
        }
        let started = fleet.ask(&unserved.keys().copied().collect(), |id, host| {
            remote::ask(host, &StandIn(unserved[&id].iter().copied().collect()), paths)
        });
        let stand_ins: BTreeMap<HostId, u32> =
            started.into_iter().filter_map(|(id, process)| Some((id, process.ok()??))).collect();
        let answers = fleet.ask(&flows.keys().copied().collect(), |id, host| {
            let endpoints = flows[&id].values().flatten().map(|(endpoint, _)| *endpoint);
            remote::ask(host, &Knock(endpoints.collect()), paths)
        });
        fleet.ask(&stand_ins.keys().copied().collect(), |id, host| {
            remote::ask(host, &DismissStandIn(stand_ins[&id]), paths)
        });

        let mut findings = Vec::new();
        for (from, responses) in answers {
            let name = self.record.hosts[&from].to_string();
            let Ok(responses) = responses.map_err(|error| {
                findings.push(Finding::obstacle(Check::Login, error).on(&name));
            }) else {
                continue;
            };
            for (to, endpoints) in &flows[&from] {
                let is_blocked = |endpoint: &Endpoint| match responses.get(endpoint) {
                    Some(Response::Silent) => true,
                    Some(Response::Refused) if endpoint.is_udp => false,
                    // On a node that is yet to run a registry, the balancer has that port, on loopback.
                    Some(Response::Refused) if self.serves(*to, endpoint) => {
                        endpoint.socket.port() != self.kubernetes.registry.port
                    }
                    Some(Response::Refused) => stand_ins.contains_key(to),
                    Some(Response::Accepted) | None => false,
                };
                let blocked: Vec<_> = endpoints.iter().filter(|(it, _)| is_blocked(it)).collect();
                findings.extend(self.finding(*to, &blocked).map(|finding| finding.on(&name)));
            }
        }
        findings
    }

    /// Silence on UDP may also mean that the refusal was filtered, so alone it is only a warning.
    fn finding(&self, to: HostId, blocked: &[&(Endpoint, &str)]) -> Option<Finding> {
        let address = blocked.first()?.0.socket.ip();
        let ports = blocked.iter().map(|(endpoint, user)| {
            let protocol = if endpoint.is_udp { "UDP" } else { "TCP" };
            format!("{protocol} {} ({user})", endpoint.socket.port())
        });
        let ports = ports.collect::<Vec<_>>().join(", ");
        let name = &self.node(to)?.name;
        let finding = if blocked.iter().all(|(endpoint, _)| endpoint.is_udp) {
            Finding::warning(
                Check::Connectivity,
                format!("it may not reach {name} at {address} on {ports}"),
            )
        } else {
            Finding::error(
                Check::Connectivity,
                format!("it cannot reach {name} at {address} on {ports}"),
            )
        };
        Some(finding.mend("let that through on both hosts, and in the network between them"))
    }

    fn serves(&self, host: HostId, endpoint: &Endpoint) -> bool {
        self.surveys[&host].network.ports.contains(&endpoint.socket.port())
    }

    /// A host that lacks its address is not tried, since another machine may have that.
    fn node(&self, host: HostId) -> Option<&Node> {
        let node = self.record.hosts[&host].node.as_ref()?;
        self.surveys.get(&host)?.network.addresses.contains(&node.address).then_some(node)
    }

    /// Every host talks to the masters and the registries. Any other pair needs only the Pod
    /// network, which each host tries towards the next, so that the work grows with the hosts.
    fn flows(&self) -> Flows {
        let Kubernetes { masters, registry, .. } = self.kubernetes;
        let hosts: Vec<HostId> =
            self.kubernetes.nodes().filter(|it| self.node(*it).is_some()).collect();
        let mut flows = Flows::new();
        let mut add = |from: HostId, to: HostId, port: u16, is_udp: bool, user: &'static str| {
            let Some(node) = self.node(to).filter(|_| self.node(from).is_some()) else { return };
            let are_members = self.record.is_member(from) && self.record.is_member(to);
            let is_opened_later = node.firewall.is_some() && !are_members;
            let is_judged = self.judged.contains(&from) || self.judged.contains(&to);
            if from != to && is_judged && !is_opened_later {
                let endpoint = Endpoint { socket: SocketAddr::new(node.address, port), is_udp };
                flows.entry(from).or_default().entry(to).or_default().push((endpoint, user));
            }
        };
        for (&host, &next) in hosts.iter().zip(hosts.iter().cycle().skip(1)) {
            let has_etcd = masters.contains(&host) && !self.kubernetes.has_external_etcd;
            for &master in masters {
                add(host, master, self.kubernetes.api_port, false, "the API server");
                for port in [ports::ETCD_CLIENT, ports::ETCD_PEER].into_iter().filter(|_| has_etcd)
                {
                    add(host, master, port, false, "etcd");
                }
                add(master, host, ports::KUBELET_API, false, "the kubelet");
            }
            for &server in &registry.hosts {
                add(host, server, registry.port, false, "the registry");
            }
            // Once the Pod network has the port, nothing answers there.
            let is_free = !self.surveys[&next].network.has_link("pod-vxlan");
            if let Some(port) = self.kubernetes.vxlan_port.filter(|_| is_free) {
                add(host, next, port, true, "the Pod network");
            }
        }
        flows
    }
}
