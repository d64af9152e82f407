//! `add`, `delete` and `reset`.

use std::collections::{BTreeSet, HashSet};

use caulk_base::Diagnostic;
use caulk_plan::{Goal, Operation};
use caulk_spec::edit::{self, HostIndex};
use caulk_spec::record::{HostId, StepKind};
use caulk_spec::{Address, Host, Ssh};

use super::{Editor, Intent, joined};

impl Editor<'_> {
    pub(super) fn add(&mut self, mut hosts: Vec<Host>, login: Ssh) -> Result<Intent, Diagnostic> {
        if self.record.is_local() {
            return Err(Diagnostic::error(format!(
                "the cluster {} is this machine, and cannot have other hosts",
                self.record.name
            ))
            .help("start another with `caulk run IMAGE --masters … --cluster NAME`"));
        }
        for host in &mut hosts {
            // With the port in its address, it cannot be taken for another host of that name.
            host.address = host.address.with_port(login.port);
            host.ssh = Ssh { port: None, ..login.clone() };
        }
        let mut spec = self.record.spec.clone();
        edit::add_hosts(&mut spec, hosts.clone());
        self.want(spec)?;

        let skipped_images = self.never_succeeded();
        for id in &skipped_images {
            let warning = format!(
                "{} is left out: its run has not succeeded on any host",
                self.record.images[id].name
            );
            self.observer.notice(&Diagnostic::warning(warning));
        }
        let goal = Goal { hosts: self.hosts_among(&hosts), skipped_images, ..Goal::default() };
        let description = format!("add {}", joined(hosts.iter().map(|host| &host.address)));
        Ok(Intent { goal, description, ..Intent::default() })
    }

    pub(super) fn delete(
        &mut self,
        addresses: &[Address],
        login: &Ssh,
    ) -> Result<Intent, Diagnostic> {
        let addresses: Vec<Address> =
            addresses.iter().map(|address| address.with_port(login.port)).collect();
        let hosts: BTreeSet<HostId> = self.record.find_hosts(&addresses)?.into_iter().collect();
        let mut spec = self.record.spec.clone();
        let listed: HashSet<&Address> =
            hosts.iter().filter_map(|id| Some(&self.record.host_spec(*id)?.address)).collect();
        edit::remove_hosts(&mut spec, &listed)?;
        self.want(spec)?;
        self.log_in_with(&Ssh { port: None, ..login.clone() }, &hosts);
        let description = format!("delete {}", joined(addresses));
        Ok(Intent {
            goal: Goal { hosts, ..Goal::of(Operation::Remove) },
            description,
            ..Intent::default()
        })
    }

    pub(super) fn reset(&mut self, login: &Ssh) -> Result<Intent, Diagnostic> {
        let goal = Goal::for_all(Operation::Reset, &self.record);
        self.record.want_nothing();
        self.log_in_with(login, &goal.hosts);
        Ok(Intent { goal, description: "reset".to_owned(), ..Intent::default() })
    }

    /// Hosts that have left the Spec get the command line's login directly.
    fn log_in_with(&mut self, login: &Ssh, hosts: &BTreeSet<HostId>) {
        let mut login = login.clone();
        login.secrets_mut().for_each(|secret| self.credentials.store(secret));
        for (_, host) in self.record.hosts.iter_mut().filter(|(id, _)| hosts.contains(*id)) {
            host.login = login.over(&host.login);
        }
    }

    /// The ids of hosts that are in the wanted Spec.
    pub(super) fn hosts_among(&self, hosts: &[Host]) -> BTreeSet<HostId> {
        let spec = &self.record.spec;
        let index = HostIndex::of(spec);
        let positions = hosts.iter().filter_map(|host| index.find_host(host, spec));
        positions
            .filter_map(|position| self.record.hosts.get_index(position))
            .map(|(id, _)| *id)
            .collect()
    }

    /// Entries whose command has failed on some host and succeeded on none. New hosts are spared them.
    pub(super) fn never_succeeded(&self) -> BTreeSet<String> {
        let runs = || {
            self.record
                .steps
                .iter()
                .filter(|(key, _)| key.kind == StepKind::Run && key.host.is_some())
        };
        let mut ids: BTreeSet<String> = runs().filter_map(|(key, _)| key.image.clone()).collect();
        for (key, _) in runs().filter(|(_, state)| state.success.is_some()) {
            key.image.iter().for_each(|id| _ = ids.remove(id));
        }
        ids
    }
}
