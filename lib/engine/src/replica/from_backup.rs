//! Taking a cluster's record from a backup, when the masters that kept it are gone.

use caulk_base::{Code, Diagnostic};

use super::fetch::{log_in_as, take_history};
use crate::kubernetes::SnapshotFile;
use crate::{Cluster, Observer};

impl Cluster<'_> {
    /// Stores the backup's record on this machine, unless the one here is as late or later. The
    /// cluster must have been opened with `Cluster::lock`.
    pub fn take_record_from(
        &mut self,
        backup: &SnapshotFile,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let origin = backup.require_backup()?;
        if !self.record.is_new() && self.record.id != origin.cluster_id {
            return Err(Diagnostic::coded(
                Code::WrongCluster,
                format!("this machine has another cluster named {}", self.name()),
            )
            .help("set CAULK_HOME to another folder for this one"));
        }
        let draft = self.folder.draft()?;
        backup.record().try_for_each(|(name, bytes)| draft.add(name, || Ok(bytes)))?;
        let Some((record, credentials)) =
            draft.folder().record()?.zip(draft.folder().credentials()?)
        else {
            let help =
                "give the command where the cluster was last applied, or take a later backup";
            let lack =
                Diagnostic::error("neither the backup nor this machine has the cluster's record");
            return if self.record.is_new() { Err(lack.help(help)) } else { Ok(()) };
        };
        if !self.record.is_new() && record.runs.last().is_none_or(|run| self.record.knows(run)) {
            return Ok(());
        }
        let logins = self.secrets().logins()?;
        let own = std::mem::replace(&mut self.record, record);
        self.credentials = credentials;
        log_in_as(self, &logins)?;
        take_history(self, &own, &draft, observer)?;
        self.folder.save(&self.record, &self.credentials)
    }

    /// Copies what this machine has of the cluster to `scratch`, a cluster of the same name in
    /// another folder. A dry run then takes the backup's record there.
    pub fn copy_to(&self, scratch: &mut Cluster<'_>) -> Result<(), Diagnostic> {
        if self.record.is_new() {
            return Ok(());
        }
        let draft = scratch.folder.draft()?;
        for (name, bytes) in self.folder.for_backup(&self.record, &self.credentials)? {
            draft.add(name.as_str(), || Ok(bytes.as_slice()))?;
        }
        scratch.folder.take_history(&draft, false)?;
        (scratch.record, scratch.credentials) = (self.record.clone(), self.credentials.clone());
        scratch.folder.save(&self.record, &self.credentials)
    }
}
