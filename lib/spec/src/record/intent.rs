//! Writing down what is wanted, before anything is planned.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use indexmap::IndexMap;

use super::{
    Fingerprint, HostChange, HostId, HostState, ImageState, Record, Rerun, StepKey, StepKind,
    StepState,
};
use crate::edit::HostIndex;
use crate::{Address, Host, Spec, Ssh};

impl Record {
    /// Makes `spec` the one asked for. Its new hosts get ids, and those that it lacks are leaving.
    pub fn want(&mut self, spec: Spec) -> Result<(), Diagnostic> {
        if !self.is_new() && spec.data_root != self.spec.data_root {
            let place = spec.data_root.as_ref().and_then(|root| root.span.as_ref());
            return Err(Diagnostic::error(format!(
                "the dataRoot of the cluster {} cannot change",
                self.name
            ))
            .at(place)
            .help("`caulk config` shows the recorded one; to move it, reset the cluster first"));
        }
        self.want_hosts(&spec);
        for installed in &mut self.apps {
            // An app that leaves the file is deleted by the last commands that the file gave it.
            if let Some(app) = spec.app(&installed.name) {
                installed.delete_cmds.clone_from(&app.delete.cmds);
            }
        }
        self.spec = spec;
        Ok(())
    }

    /// Asks for nothing at all, on no host.
    pub fn want_nothing(&mut self) {
        let Spec { ssh, hosts, data_root, .. } = std::mem::take(&mut self.spec);
        // The hosts stay in the Spec, since one without any means this machine.
        self.spec = Spec { ssh, hosts, data_root, ..Spec::default() };
        self.last_file = Spec::default();
        self.hosts.values_mut().for_each(|host| host.leaving = true);
    }

    fn want_hosts(&mut self, spec: &Spec) {
        let known = std::mem::take(&mut self.hosts);
        let local = Address::this_machine();
        let index = HostIndex::new(
            known
                .values()
                .map(|host| (host.address.as_ref().unwrap_or(&local), host.login.clone())),
        );
        let mut wanted: Vec<(Option<&Address>, Ssh)> =
            spec.hosts.iter().map(|host| (Some(&host.address), host.login(&spec.ssh))).collect();
        if wanted.is_empty() {
            wanted.push((None, Ssh::default()));
        }
        let mut hosts = IndexMap::new();
        for (address, login) in wanted {
            let position = index.find(address.unwrap_or(&local), &login);
            let found = position.and_then(|position| known.get_index(position));
            let (id, before) = found.filter(|(id, _)| !hosts.contains_key(*id)).unzip();
            let id = id.copied().unwrap_or_else(|| {
                self.hosts_issued += 1;
                HostId(self.hosts_issued)
            });
            let state = HostState {
                address: address.cloned(),
                platform: before.and_then(|host| host.platform.clone()),
                node: before.and_then(|host| host.node.clone()),
                leaving: false,
                revision: before.map(|host| host.revision).unwrap_or_default(),
                unread_notes: before.map(|host| host.unread_notes.clone()).unwrap_or_default(),
                change: before
                    .filter(|host| host.login.port_or_default() != login.port_or_default())
                    .map(|_| HostChange::Port),
                login,
            };
            hosts.insert(id, state);
        }
        for (id, host) in &known {
            hosts.entry(*id).or_insert_with(|| HostState { leaving: true, ..host.clone() });
        }
        self.hosts = hosts;
    }

    /// What the Spec says of a host. It says nothing of this machine, or of one that has left it.
    pub fn host_spec(&self, id: HostId) -> Option<&Host> {
        let (position, _, state) = self.hosts.get_full(&id)?;
        let host = self.spec.hosts.get(position)?;
        (state.address.as_ref() == Some(&host.address)).then_some(host)
    }

    /// Finds a host by an address that the user typed.
    pub fn find_hosts(&self, addresses: &[Address]) -> Result<Vec<HostId>, Diagnostic> {
        let local = Address::this_machine();
        let logins = self
            .hosts
            .values()
            .map(|host| (host.address.as_ref().unwrap_or(&local), host.login.clone()));
        let index = HostIndex::new(logins);
        let ids: Vec<HostId> = self.hosts.keys().copied().collect();
        addresses.iter().map(|address| Ok(ids[index.named(address)?])).collect()
    }

    /// Fixes which image an entry stands for.
    pub fn pin(&mut self, id: &str, name: Reference, digest: Digest, is_rootfs: bool) {
        let (command, rerun, via) = match self.images.get_mut(id) {
            Some(old) => (old.command.take(), old.rerun.take(), std::mem::take(&mut old.via)),
            None => (None, None, Vec::new()),
        };
        let image = ImageState { name, digest, is_rootfs, command, rerun, via };
        self.images.insert(id.to_owned(), image);
    }

    /// Lets the store give up the images through which these entries were to be upgraded.
    pub fn forget_via(&mut self, ids: &[String]) {
        let images = self.images.iter_mut().filter(|(id, _)| ids.contains(id));
        images.for_each(|(_, image)| image.via.clear());
    }

    /// Refuses to update a command of the user's that has succeeded, unless `force` is set.
    pub fn check_commands(&mut self, force: bool) -> Result<(), Diagnostic> {
        for entry in &self.spec.image {
            let Some(state) = self.images.get_mut(entry.id()) else { continue };
            let Some(old) =
                state.command.take_if(|old| Some(&*old) != entry.own_command().as_ref())
            else {
                continue;
            };
            if !force {
                let old = old.masked_texts().join("; ");
                return Err(Diagnostic::error(format!(
                    "the command of {} has succeeded, and cannot be updated: {old}",
                    entry.name
                ))
                .at(entry.name.span.as_ref())
                .help(
                    "give --force to replace it; `caulk exec` runs a command without recording it",
                ));
            }
        }
        Ok(())
    }

    /// Asks for an image to be run again, and says whether that resumes the same request.
    pub fn want_rerun(&mut self, id: &str, request: Fingerprint) -> bool {
        let Some(image) = self.images.get_mut(id) else { return false };
        let resumes = image.rerun.as_ref().is_some_and(|rerun| rerun.request == request);
        if !resumes {
            image.rerun = Some(Rerun { since: self.serial + 1, request });
        }
        resumes
    }

    /// Gives up an image's unfinished run, so that the next starts from its first line.
    pub fn abandon_run(&mut self, id: &str) {
        if let Some(image) = self.images.get_mut(id) {
            image.rerun = None;
        }
        let keys: Vec<StepKey> = self.unfinished(id).map(|(key, _)| key.clone()).collect();
        self.abandon(&keys);
    }

    /// Marks every app that has been launched as not yet seen ready.
    pub fn await_all_apps(&mut self) {
        let launched = self.apps.iter().filter(|app| !app.created.is_empty());
        let marks = launched.map(|app| StepKey::of_app(StepKind::Ready, &app.image, &app.name));
        self.abandon(&Vec::from_iter(marks));
    }

    /// Nothing is known to be done of these steps. They stay on record, as they may have left files.
    pub fn abandon(&mut self, keys: &[StepKey]) {
        for key in keys {
            self.steps.insert(key.clone(), StepState::default());
        }
    }
}
