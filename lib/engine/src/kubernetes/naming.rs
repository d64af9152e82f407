//! The name and the address that Kubernetes knows a host by.

use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_kubeadm::survey::{Network, Survey};
use caulk_spec::Record;
use caulk_spec::record::{HOST_IP, HostId, Node};

/// The node that the host is to be, with what else the record knows of it.
pub(super) fn node_of(
    record: &Record,
    id: HostId,
    survey: &Survey,
    is_master: bool,
) -> Result<Node, Diagnostic> {
    let given = record.host_spec(id).and_then(|host| host.env.get(HOST_IP));
    let host = &record.hosts[&id];
    let dialled = host.address.as_ref().map(|address| address.name());
    let address = choose_address(given.as_deref(), dialled, &survey.network)?;
    let name = survey.hostname.to_lowercase();
    let node = match host.node.clone() {
        Some(known) => Node { name, address, is_master, ..known },
        None => Node::new(name, address, is_master),
    };
    Ok(Node { firewall: survey.firewall.or(node.firewall), ..node })
}

fn choose_address(
    given: Option<&str>,
    dialled: Option<&str>,
    network: &Network,
) -> Result<IpAddr, Diagnostic> {
    let refusal = |problem: String| Diagnostic::error(problem).help(how_to_choose(network));
    if let Some(given) = given {
        let parsed = given.trim().parse();
        return parsed.map_err(|_| refusal(format!("its {HOST_IP} {given:?} is no IP address")));
    }
    let own = dialled.and_then(|name| name.parse().ok());
    let only = || network.addresses.first().copied().filter(|_| network.addresses.len() == 1);
    let chosen = own.filter(|ip| network.addresses.contains(ip)).or(network.source).or_else(only);
    chosen.ok_or_else(|| refusal("nothing says at which address other nodes reach it".to_owned()))
}

pub(super) fn how_to_choose(network: &Network) -> String {
    let addresses: Vec<String> = network.addresses.iter().map(ToString::to_string).collect();
    if addresses.is_empty() {
        return "give it an address that is not loopback or link-local".to_owned();
    }
    format!("set {HOST_IP} in the host's env to one of its own: {}", addresses.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_the_given_then_the_dialled_then_the_default_routes_then_the_only_one() {
        let a = "192.0.2.1";
        let b = "198.51.100.1";
        let cases: [(_, _, &[&str], _, _); 9] = [
            (Some(b), Some(a), &[a, b], Some(a), Some(b)),
            (Some("eth0"), Some(a), &[a], Some(a), None),
            (None, Some(b), &[a, b], Some(a), Some(b)),
            (None, Some("127.0.0.1"), &[a, b], Some(b), Some(b)),
            (None, Some("203.0.113.9"), &[a, b], Some(b), Some(b)),
            (None, Some("node-1.example"), &[a], None, Some(a)),
            (None, None, &[a], None, Some(a)),
            (None, None, &[a, b], None, None),
            (None, None, &[], None, None),
        ];
        let ip = |text: &str| text.parse::<IpAddr>().unwrap();
        for (given, dialled, own, source, expected) in cases {
            let addresses = own.iter().copied().map(ip).collect();
            let network = Network { addresses, source: source.map(ip), ..Network::default() };
            let chosen = choose_address(given, dialled, &network).ok();
            assert_eq!(chosen, expected.map(ip), "{given:?} {dialled:?} {own:?}");
        }
    }
}
