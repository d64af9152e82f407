//! Putting an image's container images in the registry.

use caulk_base::Diagnostic;
use caulk_spec::record::{Fingerprint, StepKey, StepKind};
use caulk_spec::{Entry, Program};
use serde_json::json;

use super::Wanted;
use super::services::Servers;
use crate::kubernetes::script::Script;
use crate::kubernetes::{CAULK_ON_HOSTS, Cargo, Delivery, Keeper, RegistryAccess};
use crate::planner::Planner;
use crate::steps::progress::Prints;
use crate::{Line, Owned, Task};

impl<'a> Planner<'a> {
    pub(super) fn stock(
        &self,
        wanted: &Wanted<'a>,
        entry: &Entry,
        servers: &Servers,
    ) -> Result<Vec<Task>, Diagnostic> {
        let (id, goal, registry) = (entry.id(), self.inputs.goal, &wanted.model.registry);
        let is_external = registry.keeper == Keeper::External;
        let mut hosts = servers.registries.clone();
        if is_external && !servers.masters.is_empty() {
            hosts = vec![self.pick(servers.masters.clone(), None)];
        }
        if hosts.iter().any(|host| !self.passes_over(*host)) {
            hosts.retain(|host| !self.passes_over(*host));
        }
        let launches = |app: &caulk_image::App| goal.covers_app(id, &app.name);
        let mut tasks = Vec::new();
        for host in hosts {
            let image = self.image(entry, host)?;
            let is_asked = (goal.images.contains(id) && !goal.skipped_images.contains(id))
                || image.description.apps.iter().any(launches);
            // New nodes and new registries need what already runs as well.
            let is_needed = !self.plan.newcomers.is_empty() || !goal.installs;
            if !image.has_containers() || !(is_asked || is_needed) {
                continue;
            }
            let (digest, is_caulks) =
                (&self.record().images[id].digest, matches!(registry.keeper, Keeper::Caulk { .. }));
            let target = is_external.then(|| registry.authority(&registry.domain));
            let inputs = json!([digest, is_caulks, target]);
            let key = StepKey::of_image(StepKind::Stock, id, (!is_external).then_some(host));
            let Some(reason) = self.need(&key, |done| done.fingerprint == Fingerprint::of(&inputs))
            else {
                continue;
            };

            let mut task = self.task(key, host, reason, Prints::of(&inputs));
            let layout = self.inputs.layout;
            let outbox = is_external.then(|| format!("{}/outbox", layout.kubernetes()));
            let folder = outbox.unwrap_or_else(|| layout.registry());
            let content = format!("{folder}/pristine");
            if let Keeper::Rootfs { data } = &registry.keeper {
                task.lines = vec![Script::Services.line(
                    format!("fill {data}"),
                    "fill_registry",
                    &[&content, data],
                )];
            } else if let Some(target) = target {
                let words = [CAULK_ON_HOSTS, "node", "publish", &content, "--to", &target];
                let words = words.into_iter().chain(registry.insecure.then_some("--insecure"));
                task.lines = vec![Line::new(
                    Program::Argv(words.map(str::to_owned).collect()),
                    format!("push to {target}"),
                )];
                task.node.registry =
                    Some(RegistryAccess { login: registry.login.clone(), ..Default::default() });
                task.removes = vec![Owned::Path(folder.clone())];
            }
            let cargo = Cargo::Containers { image: digest.clone(), keeps_origin: is_caulks };
            task.node.delivery = Some(Delivery { folder, cargo });
            tasks.push(task);
        }
        Ok(tasks)
    }
}
