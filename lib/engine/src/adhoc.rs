//! Work on hosts that leaves no trace in the record: `exec` and `scp`.

use std::collections::BTreeSet;
use std::path::Path;

use caulk_base::{Code, Diagnostic, Diagnostics, did_you_mean};
use caulk_host::{Exit, Host};
use caulk_spec::record::HostId;
use caulk_spec::{Address, Env, Program, Record, require_secret};

use crate::execute::{for_host, progress_of};
use crate::fleet::Fleet;
use crate::{Cluster, Observer, Progress, TaskEnd};

/// The hosts that have any of the roles and any of the addresses. An empty list rules out none.
#[derive(Clone, Debug, Default)]
pub struct HostChoice {
    pub roles: Vec<String>,
    pub addresses: Vec<Address>,
}

/// Runs a program with the cluster's and the host's env.
pub fn exec(
    cluster: &Cluster<'_>,
    choice: &HostChoice,
    program: &Program,
    observer: &dyn Observer,
) -> Result<(), Diagnostics> {
    let program = for_host(program);
    let hosts = choose(&cluster.record, choice)?;
    for id in &hosts {
        exported_on(cluster, *id).iter().try_for_each(|(_, value)| require_secret(value))?;
    }
    on_hosts(cluster, &hosts, observer, |id, host, name| {
        match host.exec(&exported_on(cluster, id), &program, &mut |event| {
            observer.progress(progress_of(name, event))
        })? {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => Err(Diagnostic::coded(
                Code::CommandFailed,
                format!("the command failed with exit status {code}"),
            )),
            Exit::TimedOut => {
                Err(Diagnostic::coded(Code::TimedOut, "the command was stopped at the time limit"))
            }
        }
    })
}

fn exported_on(cluster: &Cluster<'_>, id: HostId) -> Vec<(String, String)> {
    let of_host = cluster.record.host_spec(id).map(|host| &host.env);
    Env::layered([&cluster.record.spec.env].into_iter().chain(of_host)).exported()
}

/// Copies a file or a folder to the hosts.
pub fn upload(
    cluster: &Cluster<'_>,
    choice: &HostChoice,
    source: &Path,
    destination: &str,
    observer: &dyn Observer,
) -> Result<(), Diagnostics> {
    fs_err::symlink_metadata(source)
        .map_err(|error| Diagnostic::error(format!("cannot copy: {error}")))?;
    on_hosts(cluster, &choose(&cluster.record, choice)?, observer, |_, host, name| {
        let sent = host.upload(source, destination)?;
        observer.progress(Progress::Sent { host: name, files: sent.files, bytes: sent.bytes });
        Ok(())
    })
}

pub(crate) fn choose(record: &Record, choice: &HostChoice) -> Result<BTreeSet<HostId>, Diagnostic> {
    let roles: BTreeSet<&str> =
        record.spec.hosts.iter().flat_map(|host| &host.roles).map(String::as_str).collect();
    if let Some(unknown) = choice.roles.iter().find(|role| !roles.contains(role.as_str())) {
        return Err(Diagnostic::error(format!("no host has the role {unknown}"))
            .help(did_you_mean(unknown, roles)));
    }
    let named: BTreeSet<HostId> = record.find_hosts(&choice.addresses)?.into_iter().collect();
    let has_role = |id: &HostId| {
        record
            .host_spec(*id)
            .is_some_and(|host| choice.roles.iter().any(|role| host.has_role(role)))
    };
    let chosen: BTreeSet<HostId> = (record.hosts.iter())
        .filter(|(id, host)| if named.is_empty() { !host.leaving } else { named.contains(*id) })
        .map(|(id, _)| *id)
        .filter(|id| choice.roles.is_empty() || has_role(id))
        .collect();
    if chosen.is_empty() {
        return Err(Diagnostic::error(
            "no host has both one of those roles and one of those addresses",
        ));
    }
    Ok(chosen)
}

/// Acts on all of the hosts, or if one of them does not answer, on none.
pub(crate) fn on_hosts(
    cluster: &Cluster<'_>,
    hosts: &BTreeSet<HostId>,
    observer: &dyn Observer,
    act: impl Fn(HostId, &mut Host, &str) -> Result<(), Diagnostic> + Sync,
) -> Result<(), Diagnostics> {
    let mut fleet = Fleet::new(cluster);
    fleet.observe(cluster, hosts, observer)?;
    let mut failures = Diagnostics::default();
    failures.extend(fleet.lost.values().map(|loss| loss.error.clone()));
    failures.into_result()?;
    fleet.each(hosts.iter().map(|id| (*id, *id)), |host, id| {
        let name = cluster.record.hosts[&id].to_string();
        let outcome = host.map_or(Ok(()), |host| act(id, host, &name));
        let end = if outcome.is_ok() { TaskEnd::Succeeded } else { TaskEnd::Failed };
        observer.progress(Progress::HostDone { host: &name, end });
        outcome.map_err(|error| error.context(name))
    })
}
