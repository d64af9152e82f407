//! The rules with which a host's firewall lets the cluster through.
//!
//! A Pod network may use any protocol between nodes, and Pods reach any port of theirs. So the
//! rules name sources, and no ports.

use caulk_spec::record::Firewall;

/// `pod_subnets` may be forwarded too.
pub(crate) fn rules(firewall: Firewall, nodes: &[String], pod_subnets: &[String]) -> Vec<String> {
    let sources = nodes.iter().chain(pod_subnets);
    match firewall {
        Firewall::Firewalld => sources.cloned().collect(),
        Firewall::Ufw => {
            let routes = |it| ["from", "to"].map(|end| format!("route allow {end} {it}"));
            let inputs = sources.map(|source| format!("allow from {source}"));
            inputs.chain(pod_subnets.iter().flat_map(routes)).collect()
        }
    }
}
