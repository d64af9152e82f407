//! What must be known of the nodes before a restore, a rebuild or a renewal can be planned.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::probe::{Certificates, OwnEtcdMember};
use caulk_plan::Restore;
use caulk_spec::record::HostId;

use crate::fleet::Loss;
use crate::kubernetes::{Origin, remote};
use crate::{Observer, Proposal};

impl Proposal<'_> {
    /// What the backup that is being restored says of itself. A bare snapshot says nothing.
    pub fn backup_origin(&self) -> Option<&Origin> {
        self.intent.snapshot.as_ref()?.origin()
    }

    pub(super) fn look_at_etcd(
        &mut self,
        restore: &Restore,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        self.log_in_to_nodes(observer)?;
        let record = &self.cluster.record;
        let masters: BTreeSet<HostId> = self.before.masters().collect();
        let paths = self.layout.node_paths(record);
        let mut problems = Diagnostics::default();
        for (id, member) in
            self.fleet.ask(&masters, |_, host| remote::ask(host, &OwnEtcdMember, &paths))
        {
            let host = &record.hosts[&id];
            match member {
                Ok(member) if record.is_member(id) => {
                    self.fleet.observed.etcd_members.insert(id, member);
                }
                Err(error) if record.is_member(id) => problems.push(error.context(host)),
                Ok(_) => problems.push(
                    Diagnostic::error(format!("{host} has lost caulk's files, and still has etcd"))
                        .help("it would go on serving its old data; stop it, and give --without"),
                ),
                // It was installed anew, and a later `apply` joins it again.
                Err(_) => {}
            }
        }
        problems.into_result()?;
        let member = self.fleet.observed.etcd_members.values().next();
        if let Some((snapshot, member)) = self.intent.snapshot.as_ref().zip(member) {
            snapshot.check_source(&record.name, &member.cluster_authority, self.intent.force)?;
        }
        let members = self.fleet.observed.etcd_members.iter();
        let keys: BTreeMap<_, _> =
            members.map(|(id, it)| (it.encryption_key.as_deref(), id)).collect();
        if let Some(snapshot) = &self.intent.snapshot {
            for (key, id) in keys {
                let checked = snapshot.check_key(key, &paths.certificates_dir);
                checked.map_err(|error| error.context(&record.hosts[id]))?;
            }
        }
        // The planner names the masters that it misses, and only the fleet knows why they are lost.
        self.replan().map_err(|refusal| {
            let missed = &masters - &restore.without;
            let lost = self.fleet.lost.iter().filter(|(id, _)| missed.contains(id));
            let mut errors = Diagnostics::default();
            errors.extend(lost.map(|(_, loss)| loss.error.clone()).chain(refusal));
            errors
        })
    }

    /// A master that is still there would go on serving its own etcd beside the new one.
    pub(super) fn require_masters_gone(
        &mut self,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let forgotten = |id: &HostId| self.before.has_joined(*id) && !self.wanted.has_joined(*id);
        let masters: BTreeSet<HostId> =
            self.before.hosts.keys().copied().filter(forgotten).collect();
        self.fleet.observe(&self.cluster, &masters, observer)?;
        self.take_in_facts();
        let there = self.fleet.seen.iter().filter(|(_, seen)| seen.is_ours);
        let there: Vec<String> = there.map(|(id, _)| self.before.hosts[id].to_string()).collect();
        if there.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "nothing was changed: these masters are not gone: {}",
            there.join(", ")
        ))
        .help("`caulk restore` brings etcd back on the masters that are left"))
    }

    pub(super) fn look_at_certificates(
        &mut self,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        self.log_in_to_nodes(observer)?;
        let record = &self.cluster.record;
        let nodes = record.members().map(|(id, _)| id).collect();
        let paths = self.layout.node_paths(record);
        for (id, found) in
            self.fleet.ask(&nodes, |_, host| remote::ask(host, &Certificates, &paths))
        {
            match found {
                Ok(certificates) => _ = self.fleet.observed.certificates.insert(id, certificates),
                Err(error) => self.fleet.lose(id, Loss::from(error).of(&record.hosts[&id])),
            }
        }
        Ok(())
    }

    fn log_in_to_nodes(&mut self, observer: &dyn Observer) -> Result<(), Diagnostic> {
        let nodes = self.cluster.record.members().map(|(id, _)| id).collect();
        self.log_in(&nodes, observer)
    }
}
