//! Creating, growing, upgrading and shrinking Kubernetes.
//!
//! No master is special. Each step that needs one takes any that answers.

mod adopt;
mod describe;
mod grow;
mod rootfs;
mod services;
mod settle;
mod shrink;
mod stock;
mod upgrade;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_spec::record::{Fingerprint, HostId, KubernetesState, Node, StepKey, StepKind};
use caulk_spec::{Entry, MASTER, NODE, Record};
use serde_json::Value;

use super::progress::Prints;
use crate::kubernetes::builtins::Builtins;
use crate::kubernetes::kubeadm::Documents;
use crate::kubernetes::plugins::Plugins;
use crate::kubernetes::{HostFile, Kubernetes};
use crate::planner::Planner;
use crate::{Reason, Task};

/// All that the rootfs and the Spec ask for.
pub(crate) struct Wanted<'a> {
    model: Arc<Kubernetes>,
    entry: &'a Entry,
    documents: Documents,
    /// Those without caulk's defaults, so that a later caulk's other defaults change no cluster.
    given: Documents,
    plugins: Plugins,
}

/// Kubernetes as it will be once the steps so far have run.
#[derive(Default)]
pub(crate) struct Course<'a> {
    wanted: Option<Rc<Wanted<'a>>>,
    builtins: Option<Builtins>,
    state: Option<KubernetesState>,
    members: BTreeMap<HostId, Node>,
    /// Hosts whose services an earlier step of this plan sets up.
    served: HashMap<HostId, Fingerprint>,
    evicted: HashSet<HostId>,
}

impl Course<'_> {
    pub(crate) fn of(record: &Record) -> Self {
        Self {
            state: record.kubernetes.clone(),
            members: record.members().map(|(id, node)| (id, node.clone())).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.wanted.is_some()
    }

    pub(crate) fn is_rootfs(&self, entry: &Entry) -> bool {
        self.wanted.as_ref().is_some_and(|wanted| wanted.entry.id() == entry.id())
    }

    /// Whether the host could not serve an app yet.
    pub(crate) fn is_outside(&self, host: HostId) -> bool {
        self.state.is_some() && !self.members.contains_key(&host)
    }

    fn masters(&self) -> impl Iterator<Item = HostId> {
        self.members.iter().filter(|(_, node)| node.is_master).map(|(id, _)| *id)
    }
}

impl<'a> Planner<'a> {
    /// Comes between the copy of the rootfs and its command.
    pub(crate) fn bring_up_kubernetes(&mut self) -> Result<(), Diagnostic> {
        let Some(wanted) = self.course.wanted.clone() else { return Ok(()) };
        if self.inputs.goal.adopts {
            return self.adopt_nodes(&wanted);
        }
        self.check_changes(&wanted)?;
        // etcd takes no new member while one is dead.
        self.evict(&wanted, |planner, host| !planner.answers(host))?;
        let newcomers = self.newcomers(&wanted)?;
        self.announce(&wanted, &newcomers)?;
        self.supply(&wanted, &newcomers)?;
        self.upgrade(&wanted, !newcomers.is_empty())?;
        self.enrol(&wanted, &newcomers)?;
        self.settle(&wanted)
    }

    /// Whether this command is to give the host the rootfs.
    fn covers(&self, wanted: &Wanted<'_>, host: HostId) -> bool {
        let (goal, id) = (self.inputs.goal, wanted.entry.id());
        self.covers_all(wanted)
            || (goal.installs && goal.hosts.contains(&host) && !goal.skipped_images.contains(id))
    }

    fn covers_all(&self, wanted: &Wanted<'_>) -> bool {
        let (goal, id) = (self.inputs.goal, wanted.entry.id());
        goal.installs && goal.images.contains(id) && !goal.skipped_images.contains(id)
    }

    fn answers(&self, host: HostId) -> bool {
        !self.inputs.unreachable.contains(&host)
    }

    /// This machine alone is a master, and takes Pods too.
    fn roles(&self, host: HostId) -> Vec<String> {
        match self.record().host_spec(host) {
            Some(host) => host.roles.clone(),
            None => vec![MASTER.to_owned(), NODE.to_owned()],
        }
    }

    /// A host that has not been looked at yet goes by its address.
    fn node(&self, host: HostId) -> Node {
        if let Some(member) = self.course.members.get(&host) {
            return member.clone();
        }
        let state = self.record().hosts.get(&host);
        let is_master = self.roles(host).iter().any(|role| role == MASTER);
        match state.and_then(|state| Some((state.leaving, state.node.clone()?))) {
            Some((true, node)) => node,
            Some((false, node)) => Node { is_master, ..node },
            None => {
                let name = state.and_then(|it| it.address.as_ref()).map_or("local", |it| it.name());
                let address = name.parse().unwrap_or(Ipv4Addr::UNSPECIFIED.into());
                Node::new(name.to_owned(), address, is_master)
            }
        }
    }

    /// A master to act on the cluster from: one that answers and stays, if there is one.
    fn sponsor(&self) -> Result<HostId, Diagnostic> {
        let rank = |id: &HostId| (!self.answers(*id), self.record().hosts[id].leaving);
        self.course.masters().min_by_key(rank).ok_or_else(|| {
            let name = &self.record().name;
            match self.course.state {
                Some(_) => Diagnostic::error(format!("the cluster {name} has no master left"))
                    .help("`caulk reset` it, create it again, and `caulk restore` a backup"),
                None => Diagnostic::error(format!("the cluster {name} has no master yet"))
                    .help("`caulk apply` finishes creating it"),
            }
        })
    }

    /// A step that is due, which takes up an earlier attempt with the same `inputs`.
    fn node_task(&self, key: StepKey, host: HostId, reason: Reason, inputs: &Value) -> Task {
        let reason = if self.record().attempt(&key).is_some() { Reason::Retried } else { reason };
        let mut task = self.task(key, host, reason, Prints::of(inputs));
        self.resume(&mut task);
        task
    }

    fn host_task(&self, kind: StepKind, host: HostId, reason: Reason, inputs: &Value) -> Task {
        self.node_task(StepKey::of_host(kind, host), host, reason, inputs)
    }

    fn is_due(&self, task: &Task) -> bool {
        let done =
            self.record().success(&task.key).filter(|_| self.record().attempt(&task.key).is_none());
        done.is_none_or(|done| done.fingerprint != task.success.fingerprint)
    }

    fn is_done(&self, kind: StepKind, host: HostId) -> bool {
        self.record().success(&StepKey::of_host(kind, host)).is_some()
    }

    fn was_begun(&self, kind: StepKind, host: HostId) -> bool {
        self.record().steps.contains_key(&StepKey::of_host(kind, host))
    }

    fn host_file(&self, name: &str, text: String) -> HostFile {
        HostFile { path: format!("{}/{name}", self.inputs.layout.kubernetes()), text }
    }

    /// Makes the state that `task` leaves the one that later steps start from.
    fn gain_state(&mut self, task: &mut Task, change: impl FnOnce(&mut KubernetesState)) {
        if let Some(state) = &mut self.course.state {
            change(state);
        }
        task.gains.kubernetes = self.course.state.clone().map(Box::new);
    }

    fn gain_node(&mut self, task: &mut Task, node: Node) {
        task.gains.node = Some(Box::new(node.clone()));
        self.course.members.insert(task.host(), node);
    }
}
