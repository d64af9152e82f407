//! The jobs that earlier runs have left on the hosts.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{ErrorKind, Stop, WhenRunning};
use caulk_spec::record::{Attempt, HostId};

use super::{Fleet, Loss};
use crate::{Cluster, Observer, Progress};

impl Fleet {
    /// Returns once no line runs on the hosts, so that none can undo what comes next. The lines of
    /// the `resumed` attempts are left to their tasks, which follow them. A host that fails is lost.
    pub(crate) fn await_jobs<'t>(
        &mut self,
        cluster: &Cluster<'_>,
        hosts: &BTreeSet<HostId>,
        resumed: impl Iterator<Item = &'t Attempt>,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let folder = cluster.layout().jobs();
        let when_running = cluster.options.when_running;
        let spared = jobs_of(resumed.filter(|_| when_running == WhenRunning::Wait));
        let outcomes = self.ask(hosts, |id, host| {
            let name = cluster.record.hosts[&id].to_string();
            let mut found = |line: &str| {
                let line = if line.is_empty() { String::new() } else { format!(" `{line}`") };
                let text = &match when_running {
                    WhenRunning::Wait => format!(
                        "waiting for an earlier run's line{line} to end; --stop-running would stop it"
                    ),
                    WhenRunning::Stop => format!("stopping an earlier run's line{line}"),
                };
                observer.progress(Progress::Remark { host: &name, text });
            };
            host.set_stop(Some(stop));
            let spared = spared.get(&id).map_or(&[][..], Vec::as_slice);
            host.await_jobs(&folder, spared, when_running, &mut found)
        });
        let mut failures = Diagnostics::default();
        for (id, outcome) in outcomes {
            let host = &cluster.record.hosts[&id];
            match outcome {
                Ok(()) => {}
                Err(error) if matches!(error.kind(), ErrorKind::Stopped | ErrorKind::Fenced) => {
                    failures.push(Diagnostic::from(error).context(host));
                }
                Err(error) => self.lose(id, Loss::from(error).of(host)),
            }
        }
        failures.into_result().map(drop)
    }

    /// Keeps the room that jobs take within bounds. Where that fails, the next run does it.
    pub(crate) fn tidy_jobs(&mut self, cluster: &Cluster<'_>, hosts: &BTreeSet<HostId>) {
        let folder = cluster.layout().jobs();
        let spared = jobs_of(cluster.record.attempts());
        self.ask(hosts, |id, host| {
            _ = host.tidy_jobs(&folder, spared.get(&id).map_or(&[][..], Vec::as_slice));
        });
    }
}

/// The names of the jobs whose end the attempts have not seen, by host.
fn jobs_of<'t>(attempts: impl Iterator<Item = &'t Attempt>) -> BTreeMap<HostId, Vec<&'t str>> {
    let mut jobs: BTreeMap<HostId, Vec<&str>> = BTreeMap::new();
    for attempt in attempts {
        jobs.entry(attempt.host).or_default().extend(attempt.job.as_deref());
    }
    jobs
}
