//! Recording a cluster that already runs.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_spec::record::{HostId, Node, StepKey, StepKind};
use serde_json::json;

use super::Wanted;
use crate::Reason;
use crate::kubernetes::Keeper;
use crate::kubernetes::kubeadm::Documents;
use crate::planner::Planner;

impl<'a> Planner<'a> {
    /// The record has each host's node, and the cluster's own settings, as they were found.
    pub(super) fn adopt_nodes(&mut self, wanted: &Wanted<'a>) -> Result<(), Diagnostic> {
        let hosts: Vec<HostId> = self.staying().collect();
        let found =
            hosts.iter().filter_map(|id| Some((*id, self.record().hosts[id].node.clone()?)));
        self.course.members = found.collect();
        if let Some(state) = &mut self.course.state {
            let own = Documents::read(&state.inherited, |_| true, &mut Diagnostics::default())?;
            state.fixed = own.fixed();
        }
        self.check_changes(wanted)?;

        let record = |planner: &Self, kind, hosts: &[HostId]| -> Vec<_> {
            hosts
                .iter()
                .map(|host| planner.host_task(kind, *host, Reason::New, &json!(null)))
                .collect()
        };
        if matches!(wanted.model.registry.keeper, Keeper::Rootfs { .. }) {
            let tasks = record(self, StepKind::Registry, &wanted.model.registry.hosts);
            self.add(StepKind::Registry, "the registry".to_owned(), tasks);
        }
        self.add(
            StepKind::Prepare,
            "the runtime".to_owned(),
            record(self, StepKind::Prepare, &hosts),
        );
        let mut tasks = record(self, StepKind::Enrol, &hosts);
        for task in &mut tasks {
            let node = Node {
                version: self.node(task.host()).version,
                ..self.up_to_date(wanted, task.host())?
            };
            self.gain_node(task, node);
        }
        self.add(StepKind::Enrol, "the nodes".to_owned(), tasks);

        let key = StepKey::of_cluster(StepKind::Settle);
        let (mut task, marks) = (
            self.node_task(key, self.sponsor()?, Reason::New, &json!(null)),
            self.wanted_marks(wanted),
        );
        self.gain_state(&mut task, |state| {
            (state.fixed, state.settings, state.marks) =
                (wanted.fixed(), wanted.given.fingerprint(), marks);
        });
        self.add(StepKind::Settle, "the settings".to_owned(), vec![task]);
        Ok(())
    }

    /// Turns the steps into records of what others have done. Copies stay for a later `apply`.
    pub(crate) fn take_as_done(&mut self) {
        self.plan.steps.retain(|step| !matches!(step.kind, StepKind::Copy | StepKind::Aliases));
        for step in &mut self.plan.steps {
            step.title = format!("record as done: {}", step.title);
            for task in &mut step.tasks {
                (task.placement, task.lines) = (None, Vec::new());
                task.app.iter_mut().for_each(|app| app.files.clear());
            }
        }
    }
}
