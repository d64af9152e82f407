//! A host's address, ports, firewall and networks.

use caulk_kubeadm::ports;
use caulk_plan::kubernetes::RegistryKind;
use ipnet::IpNet;

use super::{Case, Stage};
use crate::kubernetes::check::{Check, Finding};
use crate::kubernetes::naming::how_to_choose;

/// How the interfaces that network plugins make are named. Their networks are the Pods' own.
const POD_INTERFACES: [&str; 10] = [
    "cni",
    "pod-vxlan",
    "flannel",
    "cali",
    "tunl",
    "vxlan.calico",
    "cilium",
    "lxc",
    "kube-",
    "weave",
];

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        [address, family, firewall].iter().filter_map(|rule| rule(case)).collect();
    if case.subject.stage == Stage::Untouched {
        let taken = ports(case).into_iter().filter(|it| case.survey.network.ports.contains(&it.0));
        findings.extend(taken.map(|(port, user)| {
            Finding::error(Check::Ports, format!("port {port}, which {user} needs, is taken"))
                .mend(format!("stop the program that `ss -ltnp sport :{port}` shows"))
        }));
    }
    let kubernetes = case.needs.kubernetes;
    for (field, list) in
        [("podSubnet", &kubernetes.pod_subnet), ("serviceSubnet", &kubernetes.service_subnet)]
    {
        findings.extend(subnets(list).filter_map(|subnet| overlap(case, field, subnet)));
    }
    findings
}

pub(in crate::kubernetes::check) fn subnets(list: &str) -> impl Iterator<Item = IpNet> {
    list.split(',').filter_map(|subnet| subnet.trim().parse().ok())
}

fn address(case: &Case<'_>) -> Option<Finding> {
    let address = case.subject.node?.address;
    let network = &case.survey.network;
    (!network.addresses.contains(&address)).then(|| {
        let mend = match case.subject.stage {
            Stage::Member => {
                "give it that address again, or tell `caulk readdress` its new one".into()
            }
            _ => how_to_choose(network),
        };
        Finding::error(Check::Address, format!("none of its interfaces has {address}")).mend(mend)
    })
}

fn family(case: &Case<'_>) -> Option<Finding> {
    let address = case.subject.node?.address;
    let services = subnets(&case.needs.kubernetes.service_subnet).next()?;
    (case.subject.is_master && address.is_ipv4() != services.addr().is_ipv4()).then(|| {
        let problem =
            format!("its address {address} is not of the serviceSubnet {services}'s family");
        Finding::error(Check::Address, problem)
            .mend("set HostIP in the host's env, or the subnets in a ClusterConfiguration")
    })
}

/// The ports that the node needs, each with what will listen there.
fn ports(case: &Case<'_>) -> Vec<(u16, &'static str)> {
    let kubernetes = case.needs.kubernetes;
    let is_master = case.subject.is_master;
    let mut ports = vec![(ports::BALANCER, "the balancer")];
    ports.extend(ports::KUBELET.map(|port| (port, "the kubelet")));
    if is_master {
        ports.push((kubernetes.api_port, "the API server"));
        ports.extend([
            (ports::CONTROLLER_MANAGER, "the controller manager"),
            (ports::SCHEDULER, "the scheduler"),
        ]);
    } else {
        ports.push((kubernetes.api_port, "the balancer"));
    }
    if is_master && !kubernetes.has_external_etcd {
        ports.extend(ports::ETCD.map(|port| (port, "etcd")));
    }
    if kubernetes.registry.kind != RegistryKind::External {
        ports.push((kubernetes.registry.port, "the registry"));
    }
    ports
}

/// Its rules may well let Kubernetes through, so it is never an error.
fn firewall(case: &Case<'_>) -> Option<Finding> {
    let by_hand = "let in all that comes from the other hosts and from the podSubnet";
    let is_member = case.subject.stage == Stage::Member;
    let (problem, mend) = match case.survey.firewall {
        None if case.survey.drops_input => {
            ("the packet filter may drop what nodes send".into(), by_hand)
        }
        None => return None,
        Some(_) if is_member && case.subject.node?.firewall.is_some() => return None,
        Some(firewall) if is_member => (format!("{firewall} may drop what nodes send"), by_hand),
        Some(firewall) => (
            format!("{firewall} is on, so the ports of this host were not tried"),
            match case.needs.rootfs.turns_off_firewall {
                true => "the rootfs turns it off",
                false => "caulk opens it to the cluster's hosts and Pods",
            },
        ),
    };
    Some(Finding::warning(Check::Firewall, problem).mend(mend))
}

fn overlap(case: &Case<'_>, field: &str, subnet: IpNet) -> Option<Finding> {
    let mend = format!("set another networking.{field} in a ClusterConfiguration");
    let error = |problem: String| Some(Finding::error(Check::Subnets, problem).mend(&mend));
    let own = case.subject.node.map(|node| node.address);
    if let Some(address) = own.filter(|address| subnet.contains(address)) {
        return error(format!("its address {address} lies in the {field} {subnet}"));
    }
    // A Pod network makes routes and rules of its own.
    if case.subject.stage != Stage::Untouched {
        return None;
    }
    let network = &case.survey.network;
    let is_for_pods = field == "podSubnet";
    let overlaps = |other: &IpNet| other.contains(&subnet) || subnet.contains(other);
    if let Some(source) = network.dropped.iter().find(|it| is_for_pods && overlaps(it)) {
        return error(format!(
            "its packet filter drops what comes from {source}, and the {field} is {subnet}"
        ));
    }
    if let Some((_, line)) = network.diverted.iter().find(|(it, _)| is_for_pods && overlaps(it)) {
        return error(format!("`{line}` diverts a part of the {field} {subnet}"));
    }
    let is_foreign =
        |interface: &str| !POD_INTERFACES.iter().any(|start| interface.starts_with(start));
    // A wider route loses to the cluster's own, and mostly leads to nothing in that subnet.
    let routes = network.routes.iter().filter(|(route, _)| subnet.contains(route));
    let others = network.links.iter().filter(|(link, _)| overlaps(link)).chain(routes);
    let (other, interface) =
        others.filter(|(_, it)| is_foreign(it)).max_by_key(|it| it.0.prefix_len())?;
    let problem = format!("its route to {other} on {interface} overlaps the {field} {subnet}");
    if is_for_pods && subnet.contains(other) {
        return error(problem);
    }
    Some(Finding::warning(Check::Subnets, problem).mend(&mend))
}
