//! Taking hosts in, and letting them go.

use caulk_base::Diagnostic;
use caulk_base::shell::REPLACE;
use caulk_spec::record::{HostId, StepKey, StepKind};
use caulk_spec::{HostAlias, Program, quote};
use serde_json::json;

use super::progress::Prints;
use crate::kubernetes::script::HOSTS_FILE;
use crate::planner::Planner;
use crate::{Line, Owned, Reason, Removal, Step};

impl Planner<'_> {
    /// Marks new hosts as this cluster's, before the step at `position` puts anything on them.
    pub(crate) fn join_hosts(&mut self, position: usize) {
        let used = self.plan.hosts();
        let is_due = |host: &HostId| {
            !self.record().has_joined(*host)
                && (used.contains(host) || self.inputs.goal.hosts.contains(host))
        };
        let task = |host| {
            self.task(
                StepKey::of_host(StepKind::Join, host),
                host,
                Reason::New,
                Prints::of(&json!(null)),
            )
        };
        let tasks: Vec<_> = self.staying().filter(is_due).map(task).collect();
        if !tasks.is_empty() {
            let title = format!("join cluster {}", self.record().name);
            self.plan.steps.insert(position, Step::new(StepKind::Join, title, tasks));
        }
    }

    pub(crate) fn write_aliases(&mut self) -> Result<(), Diagnostic> {
        let record = self.record();
        let aliases = &record.spec.host_aliases;
        let prints = Prints::of(&json!(aliases));
        let mut tasks = Vec::new();
        for host in self.staying().filter(|host| self.inputs.goal.hosts.contains(host)) {
            let key = StepKey::of_host(StepKind::Aliases, host);
            let has_work = !aliases.is_empty() || record.steps.contains_key(&key);
            if let Some(reason) =
                self.need(&key, |done| done.fingerprint == prints.lasting).filter(|_| has_work)
            {
                let mut task = self.task(key, host, reason, prints.clone());
                task.lines = vec![aliases_line(aliases, &record.id)];
                tasks.push(task);
            }
        }
        if !tasks.is_empty() && record.is_local() && !self.inputs.is_root {
            return Err(Diagnostic::error(
                "hostAliases need root, and the cluster is this machine",
            )
            .help("run caulk as root, or remove them"));
        }
        self.add(StepKind::Aliases, "write host aliases".to_owned(), tasks);
        Ok(())
    }

    pub(crate) fn release_hosts(&mut self) {
        let (record, layout) = (self.record(), self.inputs.layout);
        let mut tasks = Vec::new();
        for (&host, state) in record
            .hosts
            .iter()
            .filter(|(id, host)| host.leaving && self.inputs.goal.hosts.contains(id))
        {
            self.plan.removals.push(Removal::Host(state.to_string()));
            let done: Vec<&StepKey> =
                record.steps.range(StepKey::all_of(host)).map(|(key, _)| key).collect();
            if done.is_empty() {
                continue;
            }
            let key = StepKey::of_host(StepKind::Release, host);
            let mut task = self.task(key, host, Reason::Removed, Prints::of(&json!(null)));
            if done.iter().any(|key| key.kind == StepKind::Aliases) {
                task.lines = vec![aliases_line(&[], &record.id)];
            }
            // dataRoot may hold other things, so only what caulk put there goes.
            let copies = done.iter().filter(|key| key.kind == StepKind::Copy);
            task.removes = copies.filter_map(|key| key.image.clone()).map(Owned::Image).collect();
            let (jobs, identity) = (Owned::Path(layout.jobs()), Owned::Path(layout.identity()));
            task.removes.extend([jobs, Owned::Kept, identity, Owned::Lease]);
            task.reaches_host = !self.inputs.unreachable.contains(&host);
            if !task.reaches_host {
                let message = format!("{state} is only forgotten, and keeps the cluster's files");
                let help =
                    format!("before it joins another cluster, remove {} on it", layout.identity());
                self.warn(Diagnostic::warning(message).help(help));
            }
            tasks.push(task);
        }
        self.add(StepKind::Release, format!("leave cluster {}", record.name), tasks);
    }
}

fn aliases_line(aliases: &[HostAlias], cluster_id: &str) -> Line {
    let entry = |alias: &HostAlias| {
        let names: Vec<&str> = alias.hostnames.iter().map(|name| name.as_str()).collect();
        format!("{} {}", alias.ip, names.join(" "))
    };
    let entries: Vec<String> =
        aliases.iter().filter(|alias| !alias.hostnames.is_empty()).map(entry).collect();
    let script = hosts_file_script(&entries, &format!("# caulk {cluster_id}"));
    Line::new(Program::Shell(script), "update /etc/hosts".to_owned())
}

/// Replaces the lines of /etc/hosts that end in `mark`.
pub(super) fn hosts_file_script(entries: &[String], mark: &str) -> String {
    let words = [mark].into_iter().chain(entries.iter().map(String::as_str));
    let words: Vec<_> = words.map(quote).collect();
    format!("{REPLACE}{HOSTS_FILE}set_hosts {}", words.join(" "))
}
