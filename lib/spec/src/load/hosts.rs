//! The `hosts` and `ssh` parts of a Cluster document.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use caulk_base::{Diagnostic, Diagnostics, Limit, closest};
use caulk_yaml::Node;

use super::reader::Reader;
use super::shorthand::{drop_unset, items};
use crate::{Address, Host, MASTER, NODE, Spec};

/// Expands ranges, so that each item of each `ips` is one address.
pub(super) fn prepare(spec: &mut Node, reader: &mut Reader<'_>, limit: Limit) {
    tidy_ssh(spec);
    let mut count = 0;
    'groups: for group in items(spec, "hosts") {
        tidy_ssh(group);
        reader.review_env(group);
        for volume in items(group, "volumes").filter(|volume| volume.text().is_some()) {
            *volume = Node::mapping([("path", volume.clone())]).with_span(volume.span().cloned());
        }
        items(group, "roles").for_each(|role| review_role(role, reader.problems));
        let Some(ips) = group.get_mut("ips").and_then(Node::as_sequence_mut) else { continue };
        for item in std::mem::take(ips) {
            let Some(text) = item.text() else {
                ips.push(item);
                continue;
            };
            let expanded = Address::expand(text, limit).map_err(|error| error.at(item.span()));
            let addresses = reader.problems.keep(expanded).unwrap_or_default();
            count += addresses.len();
            if let Err(error) = limit.check(count) {
                reader.problems.push(error.at(item.span()));
                break 'groups;
            }
            let written = |address: &Address| Node::string(address.to_string());
            ips.extend(addresses.iter().map(|ip| written(ip).with_span(item.span().cloned())));
        }
    }
    if count > limit.value {
        spec.remove("hosts");
    }
}

fn tidy_ssh(owner: &mut Node) {
    let Some(ssh) = owner.get_mut("ssh") else { return };
    drop_unset(ssh, &["user", "passwd", "pk", "pkData", "pkPasswd", "pkName", "port", "proxyJump"]);
    if ssh.get("port").and_then(Node::text) == Some("0") {
        ssh.remove("port");
    }
}

/// Warns of a role that looks misspelt. Roles are free text, so it would otherwise be accepted and
/// could leave the cluster without a master.
fn review_role(role: &Node, problems: &mut Diagnostics) {
    let Some(text) = role.as_str().filter(|text| ![MASTER, NODE].contains(text)) else { return };
    let lower = text.to_lowercase();
    let mut words = lower.split([',', ' ', '，']);
    if let Some(meant) = words.find_map(|word| closest(word, [MASTER, NODE])) {
        let warning = Diagnostic::warning(format!("the role `{text}` has no meaning to caulk"));
        problems.push(warning.at(role.span()).help(format!("did you mean `{meant}`?")));
    }
}

/// Merges the entries of an address that is listed in several groups to give it several roles.
pub(super) fn join_repeats(spec: &mut Spec, problems: &mut Diagnostics) {
    let mut joined: Vec<Host> = Vec::new();
    let mut places = HashMap::new();
    for host in std::mem::take(&mut spec.hosts) {
        let port = host.login(&spec.ssh).port_or_default();
        match places.entry((host.address.name().to_owned(), port)) {
            Entry::Vacant(place) => {
                place.insert(joined.len());
                joined.push(host);
            }
            Entry::Occupied(place) => _ = problems.keep(join(&mut joined[*place.get()], host)),
        }
    }
    spec.hosts = joined;
}

fn join(first: &mut Host, again: Host) -> Result<(), Diagnostic> {
    let adds_settings = !(again.env.is_empty() && again.volumes.is_empty());
    if again.roles.iter().all(|role| first.has_role(role)) && !adds_settings {
        return Err(Diagnostic::error(format!("the host {} is listed twice", again.address))
            .help("remove one, or correct its address"));
    }
    let new_roles: Vec<String> =
        again.roles.into_iter().filter(|role| !first.has_role(role)).collect();
    first.roles.extend(new_roles);
    first.env.overlay(&again.env);
    first.ssh = again.ssh.over(&first.ssh);
    first.labels.extend(again.labels);
    first.taints.extend(again.taints);
    first.volumes.extend(again.volumes);
    Ok(())
}
