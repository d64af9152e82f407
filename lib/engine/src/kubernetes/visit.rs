//! Work on the nodes of a running Kubernetes that is no part of a plan.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::Host;
use caulk_spec::record::{HostId, Node};

use super::remote::Call;
use crate::fleet::{Fleet, new_stop};
use crate::{Cluster, Observer, Progress};

pub(super) struct Visit<'a> {
    pub(super) cluster: Cluster<'a>,
    pub(super) observer: &'a dyn Observer,
    /// Of Kubernetes.
    pub(super) version: String,
    /// In the order of the hosts.
    pub(super) nodes: Vec<(HostId, Node)>,
    fleet: Fleet,
}

impl<'a> Visit<'a> {
    pub(super) fn new(
        cluster: Cluster<'a>,
        observer: &'a dyn Observer,
    ) -> Result<Self, Diagnostic> {
        let version = cluster.require_kubernetes()?.version.clone();
        let nodes = cluster.record.members().map(|(id, node)| (id, node.clone())).collect();
        Ok(Self { fleet: Fleet::new(&cluster), cluster, observer, version, nodes })
    }

    /// Keeps other operators off the masters until the visit ends.
    pub(super) fn lease(&mut self) -> Result<(), Diagnostics> {
        let masters = self.masters();
        self.ask(&masters, |_, _| Ok(()))?;
        self.fleet.require_current(&mut self.cluster, self.observer)?;
        self.fleet.require_vacant(&self.cluster, self.observer)?;
        let stop = new_stop()?;
        self.fleet.take_leases(&self.cluster, &masters, &stop)?;
        self.fleet.await_jobs(&self.cluster, &masters, [].iter(), &stop, self.observer)
    }

    pub(super) fn all(&self) -> BTreeSet<HostId> {
        self.nodes.iter().map(|(id, _)| *id).collect()
    }

    pub(super) fn masters(&self) -> BTreeSet<HostId> {
        self.nodes.iter().filter(|(_, node)| node.is_master).map(|(id, _)| *id).collect()
    }

    pub(super) fn name(&self, id: HostId) -> String {
        self.cluster.record.hosts[&id].to_string()
    }

    /// Asks hosts side by side. One that cannot be logged in to gives that as its error.
    pub(super) fn ask<T: Send>(
        &mut self,
        hosts: &BTreeSet<HostId>,
        question: impl Fn(HostId, &mut Host) -> Result<T, Diagnostic> + Sync,
    ) -> Result<BTreeMap<HostId, Result<T, Diagnostic>>, Diagnostic> {
        let unseen = hosts.iter().copied().filter(|id| !self.fleet.has_tried(*id)).collect();
        self.fleet.observe(&mut self.cluster, &unseen, self.observer)?;
        let mut answers = BTreeMap::new();
        for (id, answer) in self.fleet.ask(hosts, question) {
            answers.insert(id, answer.map_err(|error| error.context(self.name(id))));
        }
        let lost = self.fleet.lost.iter().filter(|(id, _)| hosts.contains(id));
        answers.extend(lost.map(|(id, loss)| (*id, Err(loss.error.clone()))));
        Ok(answers)
    }

    pub(super) fn is_lost(&self, id: HostId) -> bool {
        self.fleet.lost.contains_key(&id)
    }

    pub(super) fn text_from(&mut self, id: HostId, call: &Call) -> Result<String, Diagnostic> {
        let answer = self.ask(&[id].into(), |_, host| call.text(host))?.remove(&id);
        answer.unwrap_or_else(|| Err(self.unknown(id)))
    }

    pub(super) fn host(&mut self, id: HostId) -> Result<&mut Host, Diagnostic> {
        let unknown = self.unknown(id);
        self.fleet.host(id).ok_or(unknown)
    }

    fn unknown(&self, id: HostId) -> Diagnostic {
        Diagnostic::error(format!("{} was not logged in to", self.name(id)))
    }

    /// One numbered step, which must succeed on all of the hosts.
    pub(super) fn step<T: Send>(
        &mut self,
        (number, of): (usize, usize),
        title: &str,
        hosts: &BTreeSet<HostId>,
        work: impl Fn(HostId, &mut Host) -> Result<T, Diagnostic> + Sync,
    ) -> Result<BTreeMap<HostId, T>, Diagnostics> {
        let observer = self.observer;
        observer.progress(Progress::Step { number, of, title, hosts: hosts.len() });
        let names: BTreeMap<HostId, String> =
            hosts.iter().map(|id| (*id, self.name(*id))).collect();
        let (done, failures) = sort_out(self.ask(hosts, |id, host| {
            let outcome = work(id, host);
            observer.progress(Progress::HostDone { host: &names[&id] });
            outcome
        })?);
        failures.into_result().map(|_| done)
    }

    /// The first master that passes the probe. If none does, it is the first that answers, and with
    /// it comes why that failed.
    pub(super) fn best_master(
        &mut self,
        probe: &Call,
    ) -> Result<(HostId, Option<Diagnostic>), Diagnostics> {
        let mut failures: Vec<(HostId, Diagnostic)> = Vec::new();
        for id in self.masters() {
            match self.text_from(id, probe) {
                Ok(_) => {
                    failures
                        .into_iter()
                        .for_each(|(_, error)| self.warn(error, "passing over a master"));
                    return Ok((id, None));
                }
                Err(error) => failures.push((id, error)),
            }
        }
        if let Some((id, error)) = failures.iter().find(|(id, _)| !self.is_lost(*id)) {
            return Ok((*id, Some(error.clone())));
        }
        let mut errors = Diagnostics::from(Diagnostic::error("no master answers"));
        errors.extend(failures.into_iter().map(|(_, error)| error));
        Err(errors)
    }

    pub(super) fn warn(&self, error: Diagnostic, context: &str) {
        self.observer.notice(&error.into_warning().context(context));
    }
}

/// The answers that came, and the errors in place of the others.
pub(super) fn sort_out<T>(
    answers: BTreeMap<HostId, Result<T, Diagnostic>>,
) -> (BTreeMap<HostId, T>, Diagnostics) {
    let mut failures = Diagnostics::default();
    let came = answers.into_iter().filter_map(|(id, answer)| Some((id, failures.keep(answer)?)));
    (came.collect(), failures)
}
