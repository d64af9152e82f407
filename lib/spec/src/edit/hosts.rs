//! Identifies a Spec's hosts, and adds and removes them.

use std::collections::{BTreeSet, HashMap, HashSet};

use caulk_base::{Code, Diagnostic, did_you_mean};

use crate::{Address, ClusterName, Host, Spec, Ssh};

/// Finds a host however its address is spelt.
///
/// Two addresses are one host if they reach the same port, or if neither names a port, so that
/// moving sshd to another `ssh.port` makes no new hosts.
pub struct HostIndex<'a> {
    by_port: HashMap<(&'a str, u16), usize>,
    /// The hosts whose address has no port. The value is `None` if several share that address.
    bare: HashMap<&'a str, Option<usize>>,
}

impl<'a> HostIndex<'a> {
    pub fn new(logins: impl Iterator<Item = (&'a Address, Ssh)>) -> Self {
        let mut index = Self { by_port: HashMap::new(), bare: HashMap::new() };
        for (position, (address, login)) in logins.enumerate() {
            index.by_port.insert((address.name(), port(address, &login)), position);
            if address.port().is_none() {
                let entry = index.bare.entry(address.name());
                entry.and_modify(|shared| *shared = None).or_insert(Some(position));
            }
        }
        index
    }

    pub fn of(spec: &'a Spec) -> Self {
        Self::new(spec.hosts.iter().map(|host| (&host.address, host.login(&spec.ssh))))
    }

    pub fn find(&self, address: &Address, login: &Ssh) -> Option<usize> {
        let bare =
            || self.bare.get(address.name()).filter(|_| address.port().is_none()).copied()?;
        self.by_port.get(&(address.name(), port(address, login))).copied().or_else(bare)
    }

    /// Finds a host of `spec`.
    pub fn find_host(&self, host: &Host, spec: &Spec) -> Option<usize> {
        self.find(&host.address, &host.login(&spec.ssh))
    }

    /// Finds a host that the user names. The port may be omitted if that is unambiguous.
    pub fn named(&self, address: &Address) -> Result<usize, Diagnostic> {
        let only_one = || {
            let mut same = self.by_port.iter().filter(|((name, _), _)| *name == address.name());
            let (_, position) = same.next().filter(|_| address.port().is_none())?;
            same.next().is_none().then_some(*position)
        };
        self.find(address, &Ssh::default()).or_else(only_one).ok_or_else(|| {
            let known: BTreeSet<String> =
                self.by_port.keys().map(|(name, port)| format!("{name}:{port}")).collect();
            let help = did_you_mean(&address.to_string(), known.iter().map(String::as_str));
            Diagnostic::error(format!("{address} is not a host of this cluster")).help(help)
        })
    }
}

fn port(address: &Address, login: &Ssh) -> u16 {
    address.port().or(login.port.map(u16::from)).unwrap_or(22)
}

/// Refuses a Spec that shares no host with the recorded one. Most clusters are called `default`, so
/// the name alone does not show that two are the same.
pub fn check_same_cluster(
    name: &ClusterName,
    recorded: &Spec,
    given: &Spec,
) -> Result<(), Diagnostic> {
    let index = HostIndex::of(recorded);
    let both_local = recorded.hosts.is_empty() && given.hosts.is_empty();
    if both_local || given.hosts.iter().any(|host| index.find_host(host, given).is_some()) {
        return Ok(());
    }
    let location = |spec: &Spec| match spec.hosts.as_slice() {
        [] => "this machine".to_owned(),
        [only] => only.address.to_string(),
        [first, others @ ..] => format!("{} and {} more", first.address, others.len()),
    };
    let there = location(recorded);
    let here = location(given);
    let message =
        format!("the cluster {name} is recorded on {there}, and shares no host with {here}");
    Err(Diagnostic::coded(Code::WrongCluster, message).help("if this is another cluster, name it with --cluster NAME; to grow this one, use `caulk add`"))
}

/// Adds hosts to the Spec. One that is already there gains the given roles and login.
pub fn add_hosts(spec: &mut Spec, hosts: Vec<Host>) {
    let index = HostIndex::of(spec);
    let places: Vec<_> = hosts.iter().map(|host| index.find_host(host, spec)).collect();
    for (host, place) in hosts.into_iter().zip(places) {
        match place.map(|place| &mut spec.hosts[place]) {
            None => spec.hosts.push(host),
            Some(known) => {
                known.ssh = host.ssh.over(&known.ssh);
                let gained: Vec<_> =
                    host.roles.into_iter().filter(|role| !known.has_role(role)).collect();
                known.roles.extend(gained);
            }
        }
    }
}

pub fn remove_hosts(spec: &mut Spec, addresses: &HashSet<&Address>) -> Result<(), Diagnostic> {
    spec.hosts.retain(|host| !addresses.contains(&host.address));
    if spec.hosts.is_empty() {
        return Err(Diagnostic::error("that would leave the cluster with no host")
            .help("to remove the whole cluster, use `caulk reset`"));
    }
    Ok(())
}
