//! The end of any change of nodes.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_spec::record::{HostId, Marks, StepKey, StepKind};
use serde_json::json;

use super::Wanted;
use crate::kubernetes::plugins::Phase;
use crate::kubernetes::script::Script;
use crate::planner::Planner;
use crate::{Line, Reason};

impl<'a> Planner<'a> {
    /// What is due follows from the record alone, so it is not lost when a run stops before it.
    pub(super) fn settle(&mut self, wanted: &Wanted<'a>) -> Result<(), Diagnostic> {
        let Some(state) = self.course.state.clone() else { return Ok(()) };
        let mut marks = state.marks.clone();
        let mut lines =
            vec![Script::Master.line("uncordon nodes and revoke join tokens", "settle", &[])];
        let mut marking = Vec::new();
        for (host, new) in self.wanted_marks(wanted) {
            // A node that has joined again has none of its old ones.
            let old =
                marks.insert(host, new.clone()).filter(|_| !self.plan.newcomers.contains(&host));
            marking.extend(mark_line(&self.node(host).name, &old.unwrap_or_default(), &new));
        }
        let version = if self.covers_all(wanted) {
            wanted.model.version.to_string()
        } else {
            state.version.clone()
        };
        let key = StepKey::of_cluster(StepKind::Settle);
        let has_drained = self.record().steps.contains_key(&StepKey::of_cluster(StepKind::Drain));
        let is_unfinished =
            (has_drained || self.record().attempt(&key).is_some()) && self.covers_all(wanted);
        let is_due =
            marks != state.marks || version != state.version || !self.plan.newcomers.is_empty();
        if !(is_due || is_unfinished) {
            return Ok(());
        }
        let phases = [
            (Phase::PostInstall, state.marks.is_empty()),
            (Phase::PostScaleUp, !state.marks.is_empty() && marks.len() > state.marks.len()),
            (Phase::Upgrade, version != state.version),
        ];
        let phases = phases.into_iter().filter(|(_, has_come)| *has_come);
        lines.extend(phases.flat_map(|(phase, _)| wanted.plugins.lines(phase, None)));
        lines.extend(marking);

        let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        let inputs = json!([texts, self.plan.newcomers, version]);
        let mut task = self.node_task(key, self.sponsor()?, Reason::Needed, &inputs);
        self.enter_rootfs(wanted, &mut task)?;
        task.lines = lines;
        self.gain_state(&mut task, |state| (state.marks, state.version) = (marks, version));
        self.add(StepKind::Settle, "put the nodes in service".to_owned(), vec![task]);
        Ok(())
    }

    pub(super) fn wanted_marks(&self, wanted: &Wanted<'a>) -> BTreeMap<HostId, Marks> {
        let of_host = |host: HostId| match self.record().host_spec(host) {
            Some(spec) => {
                (host, Marks { labels: spec.labels.clone(), taints: spec.taints.clone() })
            }
            None => (host, Marks::default()),
        };
        let is_due =
            |host: &HostId| self.course.members.contains_key(host) && self.covers(wanted, *host);
        self.staying().filter(is_due).map(of_host).collect()
    }
}

/// Only what caulk has put on a node is taken off again.
fn mark_line(node: &str, old: &Marks, new: &Marks) -> Option<Line> {
    let dropped = old.labels.keys().filter(|key| !new.labels.contains_key(*key));
    let labels = dropped
        .map(|key| format!("{key}-"))
        .chain(new.labels.iter().map(|(key, value)| format!("{key}={value}")));
    let dropped =
        old.taints.iter().filter(|taint| !new.taints.contains(taint) && !taint.ends_with('-'));
    let taints = dropped.map(|taint| format!("{taint}-")).chain(new.taints.iter().cloned());
    let (labels, taints) =
        (labels.collect::<Vec<_>>().join(" "), taints.collect::<Vec<_>>().join(" "));
    let text = format!("mark {node}: {}", format!("{labels} {taints}").trim());
    (old != new).then(|| Script::Master.line(text, "mark_node", &[node, &labels, &taints]))
}
