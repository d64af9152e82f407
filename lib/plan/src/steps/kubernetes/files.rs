//! The Clusterfile's files, which a host gets before kubeadm runs on it.

use std::collections::BTreeMap;
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use caulk_kubeadm::paths::AUDIT_POLICY_FILE;
use caulk_kubeadm::safeguards::AUDIT_POLICY;
use caulk_kubeadm::{Diagnosis, NodeOp};
use caulk_spec::record::{HostId, StepKey, StepKind};
use caulk_spec::{FileMode, NodeFile};
use serde_json::{Value, json};

use crate::builder::Builder;
use crate::kubernetes::{DeliveredFile, Wanted};
use crate::projected::ProjectedState;
use crate::{Reason, Task};

/// A file as one host is to have it.
struct File<'a> {
    bytes: &'a [u8],
    mode: FileMode,
    /// This is null for a default of caulk's, which a later caulk must not write again by itself.
    inputs: Value,
}

/// Writes each file on its hosts, and then restarts what reads it, one master at a time.
pub(super) fn write(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    refuse_files_in_data_root(wanted)?;
    let progress = wanted.inputs.progress();
    let mut writes: BTreeMap<&str, Vec<Task>> = BTreeMap::new();
    let mut reloads = Vec::new();
    for host in hosts(wanted, cluster) {
        let files = files_of(wanted, host);
        for (path, file) in &files {
            let key = key(StepKind::WriteFile, host, path);
            let is_new = !wanted.inputs.record.steps.contains_key(&key);
            let reason = if is_new { Reason::New } else { Reason::Changed };
            let mut task = progress.resumable(key, host, reason, &file.inputs);
            if progress.is_due(&task) {
                let path_text = (*path).to_owned();
                task.lines = vec![
                    wanted.line(&NodeOp::WriteFile { path: path_text.clone(), mode: file.mode }),
                ];
                task.node.delivered_file = Some(DeliveredFile {
                    place: wanted.paths.file_content(path),
                    path: path_text,
                    bytes: file.bytes.into(),
                    is_private: !file.mode.lets_all_read(),
                });
                writes.entry(path).or_default().push(task);
            }
        }
        let of_spec = files.iter().filter(|(_, file)| !file.inputs.is_null());
        let inputs: Vec<_> = of_spec.map(|(path, file)| (path, &file.inputs)).collect();
        if wanted.model.masters.contains(&host)
            && (!inputs.is_empty() || progress.was_begun(StepKind::Reload, host))
        {
            let mut task = progress.on_host(StepKind::Reload, host, Reason::Needed, &json!(inputs));
            task.lines = vec![wanted.line(&NodeOp::ReloadChangedFiles)];
            task.node.diagnosis = Some(Diagnosis::Node.program(&wanted.paths));
            reloads.extend(Some(task).filter(|task| progress.is_due(task)));
        }
    }
    for (path, tasks) in writes {
        out.add(StepKind::WriteFile, format!("write {path}"), tasks);
    }
    for task in reloads {
        let title = format!("let {} take up its files", cluster.node(task.host()).name);
        out.add(StepKind::Reload, title, vec![task]);
    }
    Ok(())
}

/// This comes once the nodes have their new settings, which no longer name those files.
pub(super) fn remove_unwanted(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) {
    let mut removals: BTreeMap<&str, Vec<Task>> = BTreeMap::new();
    for host in hosts(wanted, cluster) {
        let files = files_of(wanted, host);
        let keys = wanted.inputs.record.steps.range(StepKey::all_of(host)).map(|(key, _)| key);
        let written = keys.filter(|key| key.kind == StepKind::WriteFile);
        for path in written.filter_map(|key| key.path.as_deref()) {
            if !files.contains_key(path) {
                let key = key(StepKind::RemoveFile, host, path);
                let mut task =
                    wanted.inputs.progress().resumable(key, host, Reason::Removed, &json!(null));
                task.lines = vec![wanted.line(&NodeOp::RemoveFile { path: path.to_owned() })];
                removals.entry(path).or_default().push(task);
            }
        }
    }
    for (path, tasks) in removals {
        out.add(StepKind::RemoveFile, format!("remove {path}"), tasks);
    }
}

fn hosts(wanted: &Wanted<'_>, cluster: &ProjectedState<'_>) -> Vec<HostId> {
    let is_due = |host: &HostId| wanted.covers(*host) && !cluster.is_member_that_is_down(*host);
    wanted.model.nodes().filter(is_due).collect()
}

/// Of two files with one path, the later counts.
fn files_of<'a>(wanted: &Wanted<'a>, host: HostId) -> BTreeMap<&'a str, File<'a>> {
    let inputs = wanted.inputs;
    let mut files = BTreeMap::new();
    if wanted.safeguards.keeps_audit_log && wanted.model.masters.contains(&host) {
        let bytes = AUDIT_POLICY.as_bytes();
        files.insert(
            AUDIT_POLICY_FILE,
            File { bytes, mode: FileMode::default(), inputs: Value::Null },
        );
    }
    let is_for_host = |file: &&NodeFile| {
        file.roles.is_empty() || file.roles.iter().any(|role| inputs.has_role(host, role))
    };
    for NodeFile { path, data, mode, .. } in inputs.record.spec.files.iter().filter(is_for_host) {
        // The seed keeps the record from telling a short secret by its digest.
        let digest = Digest::of(&[inputs.template_seed.as_bytes(), &data.0].concat());
        files.insert(
            &*path.value,
            File { bytes: &data.0, mode: *mode, inputs: json!([digest, mode]) },
        );
    }
    files
}

fn key(kind: StepKind, host: HostId, path: &str) -> StepKey {
    StepKey { path: Some(path.to_owned()), ..StepKey::of_host(kind, host) }
}

fn refuse_files_in_data_root(wanted: &Wanted<'_>) -> Result<(), Diagnostic> {
    let root = &wanted.inputs.layout.root;
    let mut paths = wanted.inputs.record.spec.files.iter().map(|file| &file.path);
    match paths.find(|path| Path::new(&*path.value).starts_with(root)) {
        Some(path) => Err(Diagnostic::error(format!("the file {path} lies in caulk's own {root}"))
            .at(path.span.as_ref())
            .help("give it another path; a Config changes an image's files")),
        None => Ok(()),
    }
}
