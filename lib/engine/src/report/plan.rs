//! A plan, to be shown.

use caulk_base::Diagnostic;
use caulk_kubeadm::services::HostFile;
use caulk_plan::kubernetes::DeliveredFile;
use caulk_plan::{AppWork, Step, Task, file_diffs};
use caulk_secrets::Mask;
use caulk_secrets::mask::has_named_credential;
use caulk_spec::record::{HostId, StepKind};
use serde::Serialize;

use super::{Change, ObjectReport, objects};
use crate::foreign::ForeignFiles;
use crate::{ApiServerReport, Proposal};

#[derive(Serialize)]
pub struct PlanReport {
    pub version: u32,
    pub cluster: String,
    /// Whether the cluster has had no run yet.
    #[serde(skip)]
    pub is_new: bool,
    /// How many hosts the cluster has, with those that come and go.
    #[serde(skip)]
    pub host_count: usize,
    /// How the request differs from what was last asked for, in words for people.
    #[serde(skip)]
    pub changes: Vec<Change>,
    #[serde(rename = "apiServers", skip_serializing_if = "Vec::is_empty")]
    pub api_servers: Vec<ApiServerReport>,
    pub steps: Vec<StepReport>,
    pub removals: Vec<RemovalReport>,
    /// What stays although the file does not ask for it.
    pub kept: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<DriftReport>,
    /// Files that caulk did not make, and that go with the removals.
    #[serde(rename = "foreignFiles", skip_serializing_if = "Vec::is_empty")]
    pub foreign_files: Vec<ForeignFiles>,
    /// Steps that start over on another master, and so need a yes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<String>,
    /// The hosts that could not be looked at.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
}

/// Something on a host that is not as the record has it.
#[derive(Serialize)]
pub struct DriftReport {
    pub host: String,
    pub kind: DriftKind,
    pub image: Option<String>,
    /// In the working copy. None if only the pristine copy is changed.
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectReport>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum DriftKind {
    /// It has lost all that caulk put there.
    Reinstalled,
    /// It has lost the latest of what was done on it.
    Behind,
    /// Another machine answers at its address.
    Replaced,
    Files,
    /// An app's objects are missing or changed.
    Objects,
}

#[derive(Serialize)]
pub struct StepReport {
    pub kind: StepKind,
    pub title: String,
    pub image: Option<String>,
    pub app: Option<String>,
    /// The line that first gets a credential for the step from a master.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantReport>,
    pub hosts: Vec<TaskReport>,
}

#[derive(Serialize)]
pub struct GrantReport {
    pub host: String,
    pub line: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskReport {
    pub host: String,
    pub reason: &'static str,
    pub env: Vec<String>,
    pub files: Vec<FileReport>,
    /// How many lines an earlier run has done. `lines` are the rest.
    pub lines_done: usize,
    pub lines: Vec<String>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct FileReport {
    pub path: String,
    pub diff: String,
    /// Whether caulk makes it for its own use, as it does kubeadm's documents.
    #[serde(skip)]
    pub is_generated: bool,
}

#[derive(Serialize)]
pub struct RemovalReport {
    pub kind: &'static str,
    pub name: String,
}

impl FileReport {
    fn of_generated(file: &HostFile, mask: &Mask) -> Self {
        Self { path: file.path.clone(), diff: all_added(&file.text, mask), is_generated: true }
    }

    fn of_delivered(file: &DeliveredFile, mask: &Mask) -> Self {
        let path = file.path.clone();
        let diff = match str::from_utf8(&file.bytes).ok().filter(|_| !file.is_private) {
            Some(text) => all_added(text, mask),
            None => "its content is not shown\n".to_owned(),
        };
        Self { path, diff, is_generated: false }
    }
}

/// What the host has in a file's place is not known, so all of it is shown as added.
fn all_added(text: &str, mask: &Mask) -> String {
    let added = |line: &str| match has_named_credential(line) {
        true => format!("+{}\n", mask.document("", line).concat()),
        false => format!("+{line}\n"),
    };
    let lines: Vec<_> = mask.hide(text).lines().map(added).collect();
    format!("@@ -0,0 +1,{} @@\n{}", lines.len(), lines.concat())
}

impl Proposal<'_> {
    pub fn report(&self) -> Result<PlanReport, Diagnostic> {
        let mask = self.mask();
        let removal = |(kind, name): (_, &str)| RemovalReport { kind, name: name.to_owned() };
        Ok(PlanReport {
            version: super::VERSION,
            cluster: self.cluster.record.name.to_string(),
            api_servers: self.api_servers(),
            steps: self
                .plan
                .steps
                .iter()
                .map(|step| self.step_report(step, &mask))
                .collect::<Result<_, _>>()?,
            is_new: self.before.is_new(),
            host_count: self.cluster.record.hosts.len(),
            // The steps' diffs have told the mask all the variables that are in play.
            changes: self.changes(&mask),
            removals: self.plan.removals.iter().map(|what| removal(what.kind_and_name())).collect(),
            kept: self.retained().iter().map(ToString::to_string).collect(),
            drift: self.drift(),
            repeats: self.plan.repeats.iter().map(ToString::to_string).collect(),
            unknown: self.unknown_hosts(),
            foreign_files: self.foreign_files().to_vec(),
        })
    }

    /// The hosts that stay in the cluster and could not be looked at, and such API servers.
    pub fn unknown_hosts(&self) -> Vec<String> {
        let lost = self.fleet.lost.iter().filter(|(_, loss)| !loss.is_stranger);
        let hosts = lost.map(|(id, _)| &self.cluster.record.hosts[id]);
        hosts
            .filter(|host| !host.leaving)
            .map(ToString::to_string)
            .chain(self.unknown_api_servers())
            .chain(self.objects.unknown.iter().cloned())
            .collect()
    }

    pub fn drift(&self) -> Vec<DriftReport> {
        let report = |id: &HostId, kind| DriftReport {
            host: self.cluster.record.hosts[id].to_string(),
            kind,
            image: None,
            paths: Vec::new(),
            app: None,
            objects: Vec::new(),
        };
        let replaced = self.fleet.lost.iter().filter(|(_, loss)| loss.is_stranger);
        let replaced = replaced.map(|(id, _)| report(id, DriftKind::Replaced));
        let reinstalled = self.fleet.seen.iter().filter(|(_, seen)| seen.is_reinstalled);
        let reinstalled = reinstalled.map(|(id, _)| report(id, DriftKind::Reinstalled));
        let behind = self.fleet.seen.iter().filter(|(_, seen)| seen.is_behind);
        let behind = behind.map(|(id, _)| report(id, DriftKind::Behind));
        let files = self.plan.drift.iter().map(|drift| DriftReport {
            image: Some(drift.image.clone()),
            paths: drift.damage.work.iter().map(ToString::to_string).collect(),
            ..report(&drift.host, DriftKind::Files)
        });
        let mask = self.mask();
        let drifted = self
            .plan
            .apps
            .iter()
            .filter(|app| self.fleet.observed.drifted_apps.contains_key(&app.key));
        let apps = drifted.map(|app| DriftReport {
            image: app.key.image.clone(),
            app: app.key.app.clone(),
            objects: objects::of(&self.objects.apps[&app.key], &mask),
            ..report(&app.host, DriftKind::Objects)
        });
        replaced.chain(reinstalled).chain(behind).chain(files).chain(apps).collect()
    }

    fn step_report(&self, step: &Step, mask: &Mask) -> Result<StepReport, Diagnostic> {
        let key = step.tasks.first().map(|task| &task.key);
        Ok(StepReport {
            kind: step.kind,
            title: step.title.clone(),
            image: key.and_then(|key| key.image.clone()),
            app: key.and_then(|key| key.app.clone()),
            grant: step.grant.as_ref().map(|grant| GrantReport {
                host: self.cluster.record.hosts[&grant.host].to_string(),
                line: grant.line.text.clone(),
            }),
            hosts: step
                .tasks
                .iter()
                .map(|task| self.task_report(task, mask))
                .collect::<Result<_, _>>()?,
        })
    }

    fn task_report(&self, task: &Task, mask: &Mask) -> Result<TaskReport, Diagnostic> {
        let diffs = file_diffs(&self.inputs(), task, mask)?;
        let awaited = match &task.app_work {
            Some(AppWork::Await(apps)) => apps.as_slice(),
            _ => &[],
        };
        let pushed = task.push.iter().flat_map(|push| &push.names);
        Ok(TaskReport {
            host: self.cluster.record.hosts[&task.host()].to_string(),
            reason: task.reason.name(),
            env: if task.lines.is_empty() {
                Vec::new()
            } else {
                self.cluster.concealed().env(&task.env, mask)
            },
            files: diffs
                .into_iter()
                .map(|file| FileReport {
                    path: file.path.to_string(),
                    diff: file.diff,
                    is_generated: false,
                })
                .chain(task.node.files.iter().map(|file| FileReport::of_generated(file, mask)))
                .chain(task.node.delivered_file.iter().map(|it| FileReport::of_delivered(it, mask)))
                .collect(),
            lines_done: task.attempt.lines_done,
            lines: task
                .remaining_lines()
                .iter()
                .chain(awaited.iter().flat_map(|app| &app.ready_lines))
                .map(|line| mask.hide(&line.text).into_owned())
                .chain(pushed.map(|(name, target)| format!("push {name} as {target}")))
                .chain(task.node.prune.iter().map(|prune| prune.text.clone()))
                .collect(),
        })
    }
}
