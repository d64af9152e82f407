//! Asks the nodes of a running Kubernetes, for the commands that only look.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::Host;
use caulk_kubeadm::NodePaths;
use caulk_kubeadm::probe::Probe;
use caulk_spec::record::{HostId, KubernetesState};

use super::remote;
use crate::fleet::Fleet;
use crate::{Cluster, Observer};

pub(super) type Answers<T> = BTreeMap<HostId, Result<T, Diagnostic>>;

pub(super) struct Nodes<'a> {
    cluster: &'a Cluster<'a>,
    observer: &'a dyn Observer,
    fleet: Fleet,
    pub(super) state: &'a KubernetesState,
    pub(super) paths: NodePaths,
}

impl<'a> Nodes<'a> {
    pub(super) fn of(
        cluster: &'a Cluster<'a>,
        observer: &'a dyn Observer,
    ) -> Result<Self, Diagnostic> {
        let state = cluster.require_kubernetes()?;
        let paths = cluster.layout().node_paths(&cluster.record);
        Ok(Self { cluster, observer, fleet: Fleet::new(cluster), state, paths })
    }

    /// Gives the connections that it has made to further work.
    pub(super) fn into_fleet(self) -> Fleet {
        self.fleet
    }

    pub(super) fn masters(&self) -> BTreeSet<HostId> {
        self.cluster.record.masters().collect()
    }

    /// Whether the master keeps a run that this machine's record lacks.
    pub(super) fn has_later_record(&self, id: HostId) -> bool {
        let stamp = self.fleet.seen.get(&id).and_then(|seen| seen.replica_stamp.as_ref());
        stamp.is_some_and(|stamp| !self.cluster.record.knows(&stamp.run))
    }

    pub(super) fn name(&self, id: HostId) -> String {
        self.cluster.record.hosts[&id].to_string()
    }

    /// Asks hosts side by side. One that cannot be logged in to gives that as its error.
    pub(super) fn ask<P: Probe>(
        &mut self,
        hosts: &BTreeSet<HostId>,
        probe: &P,
    ) -> Result<Answers<P::Answer>, Diagnostic> {
        let unseen = hosts.iter().copied().filter(|id| !self.fleet.has_tried(*id)).collect();
        self.fleet.observe(self.cluster, &unseen, self.observer)?;
        let mut answers = BTreeMap::new();
        for (id, answer) in self.fleet.ask(hosts, |_, host| remote::ask(host, probe, &self.paths)) {
            answers.insert(id, answer.map_err(|error| error.context(self.name(id))));
        }
        let lost = self.fleet.lost.iter().filter(|(id, _)| hosts.contains(id));
        answers.extend(lost.map(|(id, loss)| (*id, Err(loss.error.clone()))));
        Ok(answers)
    }

    pub(super) fn ask_one<P: Probe>(
        &mut self,
        id: HostId,
        probe: &P,
    ) -> Result<P::Answer, Diagnostic> {
        let answer = self.ask(&[id].into(), probe)?.remove(&id);
        answer.unwrap_or_else(|| Err(self.not_logged_in(id)))
    }

    pub(super) fn host(&mut self, id: HostId) -> Result<&mut Host, Diagnostic> {
        let error = self.not_logged_in(id);
        self.fleet.host(id).ok_or(error)
    }

    /// The first master that passes the probe. If none does, it is the first that answers, and a
    /// warning says why that one failed, after `caveat`.
    pub(super) fn best_master(
        &mut self,
        probe: &impl Probe,
        caveat: &str,
    ) -> Result<HostId, Diagnostics> {
        let observer = self.observer;
        let warn = |error: &Diagnostic, context: &str| {
            observer.notice(&error.clone().into_warning().context(context));
        };
        let mut failures: Vec<(HostId, Diagnostic)> = Vec::new();
        for id in self.masters() {
            match self.ask_one(id, probe) {
                Ok(_) => {
                    failures.iter().for_each(|(_, error)| warn(error, "passing over a master"));
                    return Ok(id);
                }
                Err(error) => failures.push((id, error)),
            }
        }
        if let Some((id, error)) = failures.iter().find(|(id, _)| !self.fleet.lost.contains_key(id))
        {
            warn(error, caveat);
            return Ok(*id);
        }
        let mut errors = Diagnostics::from(Diagnostic::error("no master answers"));
        errors.extend(failures.into_iter().map(|(_, error)| error));
        Err(errors)
    }

    fn not_logged_in(&self, id: HostId) -> Diagnostic {
        Diagnostic::error(format!("{} was not logged in to", self.name(id)))
    }
}
