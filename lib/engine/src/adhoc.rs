//! Work on hosts that leaves no trace in the record: `exec`, `scp` and `logs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use caulk_base::{Diagnostic, Diagnostics, did_you_mean};
use caulk_host::{Exit, Host, JobOutput};
use caulk_spec::record::{Event, HostId};
use caulk_spec::{Address, Env, Program};

use crate::execute::{for_host, progress_of};
use crate::fleet::Fleet;
use crate::{Cluster, Observer, Progress, Stream};

/// The hosts that have any of the roles and any of the addresses. An empty list rules out none.
#[derive(Clone, Debug, Default)]
pub struct HostChoice {
    pub roles: Vec<String>,
    pub addresses: Vec<Address>,
}

impl Cluster<'_> {
    /// Runs a program with the cluster's and the host's env.
    pub fn exec(
        &mut self,
        choice: &HostChoice,
        program: &Program,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let program = for_host(program);
        self.on_hosts(&self.choose(choice)?, observer, |cluster, id, host, name| {
            let of_host = cluster.record.host_spec(id).map(|host| &host.env);
            let env = Env::layered([&cluster.record.spec.env].into_iter().chain(of_host));
            match host.exec(&env.exported(), &program, &mut |event| {
                observer.progress(progress_of(name, event))
            })? {
                Exit::Code(0) => Ok(()),
                Exit::Code(code) => {
                    Err(Diagnostic::error(format!("the command failed with exit status {code}")))
                }
                Exit::TimedOut => {
                    Err(Diagnostic::error("the command was stopped at the time limit"))
                }
            }
        })
    }

    pub fn upload(
        &mut self,
        choice: &HostChoice,
        source: &Path,
        destination: &str,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        fs_err::symlink_metadata(source)
            .map_err(|error| Diagnostic::error(format!("cannot copy: {error}")))?;
        self.on_hosts(&self.choose(choice)?, observer, |_, _, host, name| {
            let sent = host.upload(source, destination)?;
            observer.progress(Progress::Sent { host: name, files: sent.files, bytes: sent.bytes });
            Ok(())
        })
    }

    /// Replays the output of a run, by default the latest, from the hosts that keep it.
    pub fn logs(
        &mut self,
        serial: Option<u64>,
        choice: &HostChoice,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let (latest, chosen, layout) = (self.record.serial, self.choose(choice)?, self.layout());
        let serial = serial.unwrap_or(latest);
        self.require_run(serial)?;
        let mut hosts_of_steps = BTreeMap::new();
        let mut jobs: BTreeMap<HostId, Vec<(String, String)>> = BTreeMap::new();
        for entry in self.folder.run(serial)? {
            match entry.event {
                Event::Started { key, attempt, .. } => _ = hosts_of_steps.insert(key, attempt.host),
                Event::LineStarted { key, text, job, .. } => {
                    if let Some(host) =
                        hosts_of_steps.get(&key).filter(|host| chosen.contains(*host))
                    {
                        jobs.entry(*host).or_default().push((text, job));
                    }
                }
                _ => {}
            }
        }
        self.on_hosts(&jobs.keys().copied().collect(), observer, |_, id, host, name| {
            for (text, job) in &jobs[&id] {
                observer.progress(Progress::Line { host: name, text });
                let mut show = |bytes: &[u8]| {
                    observer.progress(Progress::Output { host: name, stream: Stream::Out, bytes });
                };
                let text = match host.job_output(&layout.job(job), &mut show)? {
                    JobOutput::Whole => continue,
                    JobOutput::End => {
                        "to save room, the host has not kept all of this line's output"
                    }
                    JobOutput::None => "the host has no output for this line",
                };
                observer.progress(Progress::Remark { host: name, text });
            }
            Ok(())
        })
    }

    fn choose(&self, choice: &HostChoice) -> Result<BTreeSet<HostId>, Diagnostic> {
        let record = &self.record;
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
    fn on_hosts(
        &mut self,
        hosts: &BTreeSet<HostId>,
        observer: &dyn Observer,
        act: impl Fn(&Self, HostId, &mut Host, &str) -> Result<(), Diagnostic> + Sync,
    ) -> Result<(), Diagnostics> {
        let mut fleet = Fleet::new(self);
        fleet.observe(self, hosts, observer)?;
        let mut failures = Diagnostics::default();
        failures.extend(fleet.lost.values().map(|loss| loss.error.clone()));
        failures.into_result()?;
        fleet.each(hosts.iter().map(|id| (*id, *id)), |host, id| {
            let name = self.record.hosts[&id].to_string();
            let outcome = host.map_or(Ok(()), |host| act(self, id, host, &name));
            observer.progress(Progress::HostDone { host: &name });
            outcome.map_err(|error| error.context(name))
        })
    }
}
