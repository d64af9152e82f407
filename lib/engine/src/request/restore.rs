//! `restore`: a file that is whole, and what bringing it back would undo.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_kubeadm::Version;
use caulk_plan::{Goal, Operation, Restore};
use caulk_secrets::Secrets;
use caulk_spec::Address;
use caulk_spec::record::KubernetesState;

use super::{Editor, Intent};
use crate::kubernetes::{Origin, SnapshotFile};

pub struct RestoreRequest {
    pub file: PathBuf,
    /// The keys for a file that is encrypted.
    pub keys: Arc<Secrets>,
    /// The masters that are gone for good, and are left out of etcd.
    pub without: Vec<Address>,
    /// Whether to take a bare snapshot in which this cluster cannot be recognised.
    pub force: bool,
    /// Whether to begin anew, and not resume an unfinished restore.
    pub from_start: bool,
}

impl Editor<'_> {
    pub(super) fn restore(&self, request: &RestoreRequest) -> Result<Intent, Diagnostic> {
        let snapshot = SnapshotFile::open(&request.file, self.context, &request.keys)?;
        let backup = snapshot.origin().zip(self.record.kubernetes.as_ref());
        if let Some((origin, state)) = backup {
            self.compare(origin, state).map_err(|error| error.context(request.file.display()))?;
        }
        let restore = Restore {
            snapshot: snapshot.digest.clone(),
            without: self.record.find_hosts(&request.without)?.into_iter().collect(),
            undone: self.steps_undone_by(snapshot.origin().map(|origin| origin.taken))?,
            has_other_settings: backup.is_none_or(|(origin, state)| {
                origin.kubernetes != state.version || origin.settings != state.settings
            }),
            has_plain_secrets: snapshot.has_plain_secrets()?,
            from_start: request.from_start,
        };
        Ok(Intent {
            goal: Goal::of(Operation::Restore(Box::new(restore))),
            description: format!("restore {}", request.file.display()),
            force: request.force,
            snapshot: Some(snapshot),
            ..Intent::default()
        })
    }

    /// Refuses a backup of a later version, and warns of what else has changed since it was taken.
    pub(super) fn compare(
        &self,
        origin: &Origin,
        state: &KubernetesState,
    ) -> Result<(), Diagnostic> {
        let then: Version = origin.kubernetes.parse()?;
        let now: Version = state.version.parse()?;
        if then > now {
            return Err(Diagnostic::error(format!(
                "it is of Kubernetes {then}, and the cluster runs {now}"
            ))
            .help("upgrade the cluster first"));
        }
        let warn = |text: String| self.observer.notice(&Diagnostic::warning(text));
        if then < now {
            warn(format!("the backup is of Kubernetes {then}; the nodes' programs stay at {now}"));
        }
        let known: BTreeSet<&String> = origin.nodes.iter().collect();
        let names = self.record.members().map(|(_, node)| &node.name);
        let later: Vec<&str> =
            names.filter(|name| !known.contains(name)).map(String::as_str).collect();
        if !later.is_empty() {
            warn(format!(
                "these joined later, and come back without labels and taints: {}",
                later.join(", ")
            ));
        }
        Ok(())
    }
}
