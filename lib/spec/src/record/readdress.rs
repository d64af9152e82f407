//! Writing down that hosts have new addresses.
//!
//! The record gets the new ones at once. Each node's old ones stay among the `former_addresses` until
//! Kubernetes has been mended, so any later `apply` finishes the work.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::num::NonZeroU16;

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{HostChange, HostId, Record};
use crate::moves::replace_address;
use crate::{Address, Env, Moves, Spec, Ssh};

/// The key of a host's env that picks its node's address.
pub const HOST_IP: &str = "HostIP";

/// Finds the new address by the old one.
struct Table<'a> {
    by_old: HashMap<&'a Address, &'a Address>,
    /// Those of the pairs that give a node or the vip another IP address.
    ips: BTreeMap<IpAddr, IpAddr>,
}

impl Record {
    /// Returns whether anything has changed. Nothing has when the same moves are given again.
    pub fn readdress(&mut self, moves: &[Moves]) -> Result<bool, Diagnostic> {
        let table = self.table(moves)?;
        self.refuse_moving_endpoint(&table)?;
        let before = self.clone();
        for host in self.hosts.values_mut() {
            let Some(new) = host.address.as_ref().and_then(|it| table.of_host(it, &host.login))
            else {
                continue;
            };
            host.change = Some(HostChange::Address(Box::new(host.clone())));
            host.login.port = new.port().and_then(NonZeroU16::new).or(host.login.port);
            host.address = Some(new);
        }
        self.move_nodes(&table);
        table.apply_to_spec(&mut self.spec);
        table.apply_to_spec(&mut self.last_file);
        let host_envs = self.good_states.iter_mut().flat_map(|it| it.host_env.values_mut());
        host_envs.for_each(|env| table.apply_to_env(env));
        self.refuse_shared_addresses(&before)?;
        let has_changed = *self != before;
        if has_changed {
            self.steps.retain(|key, _| !key.kind.is_readdress());
        }
        Ok(has_changed)
    }

    /// The members that Kubernetes may still know by other addresses, each with those.
    pub fn moved_nodes(&self) -> impl Iterator<Item = (HostId, &BTreeSet<IpAddr>)> {
        let moved = self.kubernetes.iter().flat_map(|state| &state.former_addresses);
        moved.map(|(id, former)| (*id, former)).filter(|(id, _)| self.is_member(*id))
    }

    /// The masters among those, but for any that is leaving.
    pub fn has_moved_master(&self) -> bool {
        let mut hosts = self.moved_nodes().map(|(id, _)| &self.hosts[&id]);
        hosts.any(|host| !host.leaving && host.node.as_ref().is_some_and(|node| node.is_master))
    }

    fn table<'a>(&self, moves: &'a [Moves]) -> Result<Table<'a>, Diagnostic> {
        let own_ips: BTreeSet<IpAddr> = self.node_addresses().collect();
        let dialled = self.hosts.values().filter_map(|host| host.address.as_ref());
        let own_names: BTreeSet<&str> = dialled.map(Address::name).collect();
        let is_own = |address: &Address| {
            own_names.contains(address.name())
                || address.ip().is_some_and(|it| own_ips.contains(&it))
        };
        let mut table = Table { by_old: HashMap::new(), ips: BTreeMap::new() };
        for given in moves {
            if !given.pairs.iter().any(|(old, new)| is_own(old) || is_own(new)) {
                return Err(Diagnostic::error(format!(
                    "`{given}` names no address of this cluster"
                ))
                .help("`caulk status --offline` shows the recorded ones"));
            }
            for (old, new) in given.pairs.iter().filter(|(old, new)| old != new) {
                if table.by_old.insert(old, new).is_some_and(|other| other != new) {
                    return Err(Diagnostic::error(format!("{old} is given two new addresses"))
                        .help("name it once"));
                }
                let ips = old.ip().zip(new.ip());
                table.ips.extend(ips.filter(|(old, new)| old != new && own_ips.contains(old)));
            }
        }
        // Given again, such moves would take a host that has arrived for one that has yet to go.
        let mut used = table.by_old.iter().filter(|(old, _)| is_own(old)).map(|(_, new)| new);
        if let Some(both) = used.find(|new| table.by_old.contains_key(*new)) {
            return Err(Diagnostic::error(format!("{both} is both an old address and a new one"))
                .help("move the hosts in two rounds, by way of addresses that none of them has"));
        }
        if let Some((old, new)) = table.ips.iter().find(|(old, new)| old.is_ipv4() != new.is_ipv4())
        {
            return Err(Diagnostic::error(format!("{old} cannot become {new}, of another family"))
                .help("a cluster keeps the family of its Pod and Service subnets"));
        }
        Ok(table)
    }

    /// The nodes' addresses, and the vip.
    fn node_addresses(&self) -> impl Iterator<Item = IpAddr> {
        let nodes = self.hosts.values().filter_map(|host| Some(host.node.as_ref()?.address));
        nodes.chain(self.spec.vip.as_ref().map(|vip| vip.value))
    }

    /// Such an endpoint stands in every kubeconfig and in the cluster's ConfigMaps.
    fn refuse_moving_endpoint(&self, table: &Table<'_>) -> Result<(), Diagnostic> {
        let Some(endpoint) =
            self.kubernetes.as_ref().and_then(|it| it.fixed.get("controlPlaneEndpoint"))
        else {
            return Ok(());
        };
        let moves_master =
            self.members().any(|(_, it)| it.is_master && table.ips.contains_key(&it.address));
        if table.in_text(endpoint) != *endpoint || (endpoint.is_empty() && moves_master) {
            return Err(Diagnostic::error(
                "moving the address that is the cluster's controlPlaneEndpoint is not supported",
            )
            .help("keep that address, or create the cluster anew with a name as its endpoint"));
        }
        Ok(())
    }

    fn move_nodes(&mut self, table: &Table<'_>) {
        let members: BTreeSet<HostId> = self.members().map(|(id, _)| id).collect();
        for (id, host) in &mut self.hosts {
            let Some(node) = &mut host.node else { continue };
            let Some(&new) = table.ips.get(&node.address) else { continue };
            let old = std::mem::replace(&mut node.address, new);
            if let Some(state) = self.kubernetes.as_mut().filter(|_| members.contains(id)) {
                let former = state.former_addresses.entry(*id).or_default();
                former.insert(old);
                former.remove(&new);
            }
        }
        let inherited = self.kubernetes.iter_mut().flat_map(|state| &mut state.inherited);
        inherited.for_each(|document| table.apply_to_document(document));
    }

    fn refuse_shared_addresses(&self, before: &Self) -> Result<(), Diagnostic> {
        let refusal = |address: &dyn std::fmt::Display| {
            Diagnostic::error(format!("two of the cluster's hosts would have {address}"))
                .help("give each an address that no other has, or had in an unfinished `readdress`")
        };
        let mut logins = BTreeSet::new();
        for host in self.hosts.values() {
            let Some(address) = &host.address else { continue };
            if !logins.insert((address.name(), host.login.port_or_default())) {
                return Err(refusal(address));
            }
        }
        let former = self.moved_nodes().flat_map(|(_, former)| former).copied();
        let mut counts: BTreeMap<IpAddr, usize> = BTreeMap::new();
        self.node_addresses().chain(former).for_each(|it| *counts.entry(it).or_default() += 1);
        let mut new =
            self.node_addresses().zip(before.node_addresses()).filter(|(new, old)| new != old);
        new.find(|(new, _)| counts[new] > 1).map_or(Ok(()), |(new, _)| Err(refusal(&new)))
    }
}

impl Table<'_> {
    /// An old address without a port stands for every port, and a new one keeps the host's own.
    fn of_host(&self, address: &Address, login: &Ssh) -> Option<Address> {
        let bare: Address = address.name().parse().ok()?;
        let with_port = bare.with_port(NonZeroU16::new(login.port_or_default()));
        let new = self.by_old.get(&with_port).or_else(|| self.by_old.get(&bare))?;
        Some(new.with_port(address.port().and_then(NonZeroU16::new))).filter(|new| new != address)
    }

    fn apply_to_spec(&self, spec: &mut Spec) {
        for host in &mut spec.hosts {
            if let Some(new) = self.of_host(&host.address, &host.login(&spec.ssh)) {
                host.address = new;
            }
            self.apply_to_env(&mut host.env);
        }
        let aliases = spec.host_aliases.iter_mut().map(|alias| &mut alias.ip);
        for ip in aliases.chain(spec.vip.as_mut().map(|vip| &mut vip.value)) {
            let new =
                ip.to_string().parse().ok().and_then(|old: Address| self.by_old.get(&old)?.ip());
            *ip = self.ips.get(ip).copied().or(new).unwrap_or(*ip);
        }
        spec.kubeadm.iter_mut().for_each(|document| self.apply_to_document(document));
    }

    fn apply_to_env(&self, env: &mut Env) {
        let old = env.get(HOST_IP).and_then(|text| text.trim().parse().ok());
        if let Some(new) = old.and_then(|old: IpAddr| self.ips.get(&old)) {
            env.set(HOST_IP, &[new.to_string()]);
        }
    }

    fn apply_to_document(&self, node: &mut Node) {
        if let Some(new) = node.as_str().map(|old| self.in_text(old)) {
            if node.as_str() != Some(&new) {
                *node = Node::string(new);
            }
        } else if let Some(items) = node.as_sequence_mut() {
            items.iter_mut().for_each(|item| self.apply_to_document(item));
        } else if let Some(fields) = node.as_mapping_mut() {
            fields.iter_mut().for_each(|(_, value)| self.apply_to_document(value));
        }
    }

    fn in_text(&self, text: &str) -> String {
        self.ips.iter().fold(text.to_owned(), |text, (old, new)| replace_address(&text, *old, *new))
    }
}
