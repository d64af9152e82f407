//! Finds, before anything changes, the hosts that lack the helm or kubectl which their lines need.

use std::collections::{BTreeMap, HashSet};

use caulk_base::Diagnostic;
use caulk_host::{Place, Program};
use caulk_plan::Effect;
use caulk_spec::record::StepKind;

use crate::{Observer, Proposal};

impl Proposal<'_> {
    /// A plan that is only looked at is still shown, with a warning.
    pub(crate) fn require_tools(&mut self, observer: &dyn Observer) -> Result<(), Diagnostic> {
        let mut may_gain_tools = HashSet::new();
        let mut first_users = BTreeMap::new();
        for task in self.plan.tasks().filter(|task| task.reaches_host) {
            let host = task.host();
            let path = task.env.get("PATH");
            // A PATH of the user's may lead into the files that the plan places.
            if path.is_some() && task.placement.is_some() {
                may_gain_tools.insert(host);
            }
            for line in task.remaining_lines() {
                if line.effect == Effect::Unknown {
                    let is_caulks =
                        matches!(task.key.kind, StepKind::Aliases | StepKind::UpdatePullSecrets);
                    may_gain_tools.extend((!is_caulks).then_some(host));
                } else if !may_gain_tools.contains(&host) {
                    let tool = if line.effect.uses_helm() { "helm" } else { "kubectl" };
                    let makes_secrets =
                        task.node.wrappers().is_some_and(|(_, it)| it.secret_owner.is_some());
                    for tool in [tool].into_iter().chain(makes_secrets.then_some("kubectl")) {
                        first_users.entry((host, tool, path.clone())).or_insert(&task.key);
                    }
                }
            }
        }
        let mut lacks = Vec::new();
        for ((id, tool, path), key) in first_users {
            let Some(host) = self.fleet.host(id) else { continue };
            let env = Vec::from_iter(path.map(|path| ("PATH".to_owned(), path)));
            let lookup = [Program::Shell(format!("command -v {tool}"))];
            if !host.query(Place::Folder("/"), &env, &lookup)?[0].succeeded {
                let name = &self.cluster.record.hosts[&id];
                let app = key.app.as_deref().unwrap_or_default();
                lacks.push(format!("{name} has no {tool}, which the app {app} needs"));
            }
        }
        if lacks.is_empty() {
            return Ok(());
        }
        let error = Diagnostic::error(lacks.join("; "))
            .help("install it on the host's PATH, or list an image that does before the app's");
        if self.cluster.lock.is_some() {
            return Err(error);
        }
        observer.notice(&error.into_warning());
        Ok(())
    }
}
