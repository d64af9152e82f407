//! `rebuild`: new masters for a cluster that has lost all of its own.

use std::collections::HashSet;

use caulk_base::{Code, Diagnostic};
use caulk_plan::{Goal, Operation, Rebuild};
use caulk_spec::edit::{self, HostIndex};
use caulk_spec::record::{Encryption, HOST_IP, MaintenanceJob, StepKey, StepKind};
use caulk_spec::{Address, Host, MASTER, Spec, Ssh};

use super::{Editor, Intent, joined};
use crate::kubernetes::SnapshotFile;

pub struct RebuildRequest {
    pub backup: SnapshotFile,
    /// The hosts that become the masters. With none, those are the recorded ones.
    pub masters: Vec<Address>,
    pub login: Ssh,
}

impl Editor<'_> {
    pub(super) fn rebuild(&mut self, request: RebuildRequest) -> Result<Intent, Diagnostic> {
        let RebuildRequest { backup, masters, login } = request;
        backup.shared_keys()?;
        self.require_images()?;
        let mut spec = self.spec_with(&login);
        replace_masters(&mut spec, &masters)?;
        self.want(spec)?;

        let unfinished = match self.record.maintenance.as_ref().map(|it| it.job.clone()) {
            Some(MaintenanceJob::Rebuild { snapshot, old_masters }) => {
                Some(Rebuild { snapshot, old_masters })
            }
            _ => None,
        };
        let snapshot = backup.digest.clone();
        let rebuild = match unfinished {
            Some(unfinished) if unfinished.snapshot == snapshot => unfinished,
            // No master has started from the other backup, so this one can take its place.
            Some(unfinished) if self.record.has_lost_its_masters() => {
                self.go_back_to(&backup)?;
                Rebuild { snapshot, ..unfinished }
            }
            _ => {
                let old_masters = self.record.forget_masters();
                self.go_back_to(&backup)?;
                Rebuild { snapshot, old_masters }
            }
        };
        Ok(Intent {
            goal: Goal::for_all(Operation::Rebuild(Box::new(rebuild)), &self.record),
            description: format!("rebuild {}", backup.given.display()),
            snapshot: Some(backup),
            ..Intent::default()
        })
    }

    /// The masters kept the only other copy of the images.
    fn require_images(&self) -> Result<(), Diagnostic> {
        let images = self.record.images.values();
        let lacking = images.filter(|image| !self.context.store.contains(&image.digest));
        let lacking = joined(lacking.map(|image| format!("{} ({})", image.name, image.digest)));
        if lacking.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::coded(
            Code::ImageNotFound,
            format!("the store lacks images that the cluster runs: {lacking}"),
        )
        .help("give --bundle for each bundle that has one of them"))
    }

    /// Takes out of the record what was done in Kubernetes after the backup, so that it is done again.
    fn go_back_to(&mut self, backup: &SnapshotFile) -> Result<(), Diagnostic> {
        let origin = backup.require_backup()?;
        let mut undone = self.steps_undone_by(Some(origin.taken))?;
        if let Some(state) = &self.record.kubernetes {
            self.compare(origin, state).map_err(|error| error.context(backup.given.display()))?;
        }
        if let Some(state) = &mut self.record.kubernetes
            && state.safeguards.encryption == Encryption::On
            && backup.has_plain_secrets()?
        {
            state.safeguards.encryption = Encryption::Begun;
            undone.push(StepKey::of_cluster(StepKind::RewriteSecrets));
        }
        self.record.abandon(&undone);
        self.record.await_all_apps();
        Ok(())
    }
}

/// A host at a new address gets the settings of the first of the old masters.
fn replace_masters(spec: &mut Spec, masters: &[Address]) -> Result<(), Diagnostic> {
    let old: Vec<Host> = spec.hosts.iter().filter(|host| host.has_role(MASTER)).cloned().collect();
    let Some(model) = old.first().filter(|_| !masters.is_empty()) else { return Ok(()) };
    let index = HostIndex::of(spec);
    let mut staying = HashSet::new();
    let mut new = Vec::new();
    for address in masters {
        match index.named(address).ok().map(|position| &spec.hosts[position]) {
            Some(host) if host.has_role(MASTER) => _ = staying.insert(host.address.clone()),
            Some(_) => {
                return Err(Diagnostic::error(format!("{address} is a worker of the cluster"))
                    .help("name hosts that were masters, or new ones"));
            }
            None => {
                let mut host = Host { address: address.clone(), ..model.clone() };
                host.env.unset(HOST_IP);
                new.push(host);
            }
        }
    }
    edit::add_hosts(spec, new);
    let gone = old.iter().map(|host| &host.address).filter(|address| !staying.contains(*address));
    edit::remove_hosts(spec, &gone.collect())
}
