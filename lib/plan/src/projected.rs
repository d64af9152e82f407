//! Kubernetes as it will be once the steps so far have run.
//!
//! No master is special. Each step that needs one takes any that answers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use caulk_base::Diagnostic;
use caulk_spec::MASTER;
use caulk_spec::record::{ContainerTags, Fingerprint, HostId, KubernetesState, Node, StepKey};

use crate::{Inputs, Task};

pub(crate) struct ProjectedState<'a> {
    inputs: Inputs<'a>,
    pub(crate) state: Option<KubernetesState>,
    pub(crate) members: BTreeMap<HostId, Node>,
    /// The hosts that this plan makes nodes of.
    pub(crate) newcomers: BTreeSet<HostId>,
    /// The hosts whose balancer and registry an earlier step of this plan sets up.
    pub(crate) services: HashMap<HostId, Fingerprint>,
    /// The inputs that each of the steps that may come twice in a plan has last had.
    planned: HashMap<StepKey, Fingerprint>,
    /// The nodes that an earlier step of this plan takes out.
    pub(crate) removed: HashSet<HostId>,
    pub(crate) containers: ContainerTags,
}

impl<'a> ProjectedState<'a> {
    pub(crate) fn new(inputs: Inputs<'a>) -> Self {
        Self {
            inputs,
            state: inputs.record.kubernetes.clone(),
            members: inputs.record.members().map(|(id, node)| (id, node.clone())).collect(),
            newcomers: BTreeSet::new(),
            services: HashMap::new(),
            planned: HashMap::new(),
            removed: HashSet::new(),
            containers: inputs.record.containers.clone(),
        }
    }

    pub(crate) fn is_member(&self, host: HostId) -> bool {
        self.members.contains_key(&host)
    }

    /// A node that is down must not hold up the rest. The next `apply` brings it up to date.
    pub(crate) fn is_member_that_is_down(&self, host: HostId) -> bool {
        self.is_member(host) && !self.inputs.answers(host)
    }

    pub(crate) fn node(&self, host: HostId) -> Node {
        self.members.get(&host).cloned().unwrap_or_else(|| self.inputs.future_node(host))
    }

    pub(crate) fn names(&self, hosts: &[HostId]) -> Vec<String> {
        hosts.iter().map(|host| self.node(*host).name).collect()
    }

    pub(crate) fn masters(&self) -> impl Iterator<Item = HostId> {
        self.members.iter().filter(|(_, node)| node.is_master).map(|(id, _)| *id)
    }

    /// A master to run kubectl on: one that answers and stays, if there is one.
    pub(crate) fn control_plane_host(&self) -> Result<HostId, Diagnostic> {
        let record = self.inputs.record;
        let rank = |id: &HostId| (!self.inputs.answers(*id), record.hosts[id].leaving);
        self.masters().min_by_key(rank).ok_or_else(|| {
            let name = &record.name;
            match self.state {
                Some(_) => Diagnostic::error(format!("the cluster {name} has no master left"))
                    .help("`caulk rebuild` brings it back from a backup"),
                None => Diagnostic::error(format!("the cluster {name} has no master yet"))
                    .help("`caulk apply` finishes creating it"),
            }
        })
    }

    /// A host for an app or a command, which any one master can run: `preferred` if it will do.
    pub(crate) fn any_master(&self, preferred: Option<HostId>) -> HostId {
        self.best_of(self.inputs.staying().collect(), preferred)
    }

    /// A live master among `hosts`, or any live host if none is a master.
    pub(crate) fn best_of(&self, mut hosts: Vec<HostId>, preferred: Option<HostId>) -> HostId {
        let record = self.inputs.record;
        let is_master = |id: &HostId| record.host_spec(*id).is_some_and(|it| it.has_role(MASTER));
        if hosts.iter().any(is_master) {
            hosts.retain(is_master);
        }
        let rank = |id: &HostId| {
            let has_yet_to_join = self.state.is_some() && !self.is_member(*id);
            (!self.inputs.answers(*id), has_yet_to_join, Some(*id) != preferred)
        };
        hosts.into_iter().min_by_key(rank).or(preferred).unwrap_or(HostId(0))
    }

    /// Whether the task has other inputs than its step last had, in this plan or else in the record.
    pub(crate) fn is_due(&mut self, task: &Task) -> bool {
        let fingerprint = &task.success.fingerprint;
        match self.planned.insert(task.key.clone(), fingerprint.clone()) {
            Some(planned) => planned != *fingerprint,
            None => self.inputs.progress().is_due(task),
        }
    }

    /// Makes the state that `task` leaves the one that later steps start from.
    pub(crate) fn change_state(
        &mut self,
        task: &mut Task,
        change: impl FnOnce(&mut KubernetesState),
    ) {
        if let Some(state) = &mut self.state {
            change(state);
        }
        task.outcome.kubernetes = self.state.clone().map(Box::new);
    }

    /// Makes `node` what the task's host is once the task has succeeded.
    pub(crate) fn change_node(&mut self, task: &mut Task, node: Node) {
        task.outcome.node = Some(Box::new(node.clone()));
        self.members.insert(task.host(), node);
    }
}
