//! Gives every master a snapshot's data. No step counts on an earlier run's, so a restore that was
//! cut off is finished by starting it again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::Host;
use caulk_plan::kubernetes::Version;
use caulk_spec::Address;
use caulk_spec::record::{Fingerprint, HostId, StepKey, StepKind, StepState};
use jiff::Timestamp;

use super::Origin;
use super::members::{Member, describe_members};
use super::saved::Saved;
use crate::kubernetes::remote::Call;
use crate::kubernetes::visit::{Visit, sort_out};
use crate::{Cluster, Observer, Progress};

pub(super) const FUNCTIONS: &str = include_str!("../scripts/restore.sh");
const STEPS: usize = 4;

pub struct RestoreRequest {
    pub file: PathBuf,
    /// Masters that are gone for good, and are left out of etcd.
    pub without: Vec<Address>,
    /// Takes a bare snapshot in which this cluster cannot be recognised.
    pub force: bool,
}

/// A restore that has been checked, and has changed nothing yet.
pub struct Restore<'a> {
    visit: Visit<'a>,
    saved: Saved,
    members: BTreeMap<HostId, Member>,
}

impl<'a> Cluster<'a> {
    /// The cluster must have been opened with [`Cluster::lock`].
    pub fn prepare_restore(
        self,
        request: &RestoreRequest,
        observer: &'a dyn Observer,
    ) -> Result<Restore<'a>, Diagnostics> {
        let mut visit = Visit::new(self, observer)?;
        let saved = Saved::open(&request.file, visit.cluster.folder.path())?;
        let members = describe_members(&mut visit, &request.without)?;
        let restore = Restore { visit, saved, members };
        restore
            .check_source(request.force)
            .map_err(|error| error.context(request.file.display()))?;
        Ok(restore)
    }
}

impl Restore<'_> {
    /// `None` for a bare snapshot.
    pub fn origin(&self) -> Option<&Origin> {
        self.saved.origin()
    }

    pub fn masters(&self) -> Vec<String> {
        self.members.keys().map(|id| self.visit.name(*id)).collect()
    }

    fn check_source(&self, force: bool) -> Result<(), Diagnostic> {
        let authority = self.members.values().next().map_or("", |member| &member.authority);
        let (is_own, cluster) = (self.saved.is_of(authority)?, self.visit.cluster.name());
        let Some(origin) = self.origin() else {
            return if is_own || force {
                Ok(())
            } else {
                Err(Diagnostic::error(format!(
                    "it lacks the certificate authority of the cluster {cluster}"
                ))
                .help("if it is this cluster's and its ConfigMaps are encrypted, give --force"))
            };
        };
        if !is_own {
            let Origin { cluster: other, cluster_id, .. } = origin;
            return Err(Diagnostic::error(format!(
                "it is of the cluster {other} (id {cluster_id}), whose certificate authority is not this one's"
            ))
            .help("name that cluster with --cluster, or rebuild it with the backup's pki/"));
        }
        let (then, now): (Version, Version) =
            (origin.kubernetes.parse()?, self.visit.version.parse()?);
        if then > now {
            return Err(Diagnostic::error(format!(
                "it is of Kubernetes {then}, and the cluster runs {now}"
            ))
            .help("upgrade the cluster first"));
        }
        let warn = |text: String| self.visit.observer.notice(&Diagnostic::warning(text));
        if then < now {
            warn(format!("the backup is of Kubernetes {then}; the nodes' programs stay at {now}"));
        }
        let known: BTreeSet<&String> = origin.nodes.iter().collect();
        let names = self.visit.nodes.iter().map(|(_, node)| &node.name);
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

    pub fn execute(mut self) -> Result<(), Diagnostics> {
        self.visit.lease()?;
        let masters: BTreeSet<HostId> = self.members.keys().copied().collect();
        let stamp = Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
        if let Err(mut failures) = self.unpack(&masters, &stamp) {
            let tidy = Call::bare("remove the snapshot", FUNCTIONS, "drop_staging");
            self.visit.ask(&masters, |_, host| tidy.text(host))?;
            failures.push(Diagnostic::note("this run has stopped nothing, and replaced no data"));
            return Err(failures);
        }
        self.amend_record()?;
        self.replace(&masters, &stamp).map_err(|mut failures| {
            failures.push(
                Diagnostic::error("the restore is unfinished").help("give it again to finish it"),
            );
            failures
        })?;
        // A kubelet registers its node only as it starts, and the snapshot may lack that node.
        let restart = Call::bare("restart its kubelet", FUNCTIONS, "restart_kubelet");
        let workers = &self.visit.all() - &self.visit.masters();
        let (_, failures) = sort_out(self.visit.ask(&workers, |_, host| restart.text(host))?);
        failures
            .into_iter()
            .for_each(|error| self.visit.warn(error, "a kubelet was not restarted"));
        Ok(())
    }

    /// Makes each member's new data beside its old, while the cluster still runs.
    fn unpack(&mut self, masters: &BTreeSet<HostId>, stamp: &str) -> Result<(), Diagnostics> {
        let (members, snapshot) = (&self.members, self.saved.snapshot());
        let peers: Vec<String> =
            members.values().map(|it| format!("{}={}", it.name, it.peer_url)).collect();
        let revision = members.values().map(|member| member.revision).max().unwrap_or(0);
        // With a token of its own, the new etcd is deaf to any member of the old.
        let shared = [peers.join(","), format!("caulk-{stamp}"), revision.to_string()];
        let unpack = |id: HostId, host: &mut Host| {
            let place =
                Call::bare("make room for the snapshot", FUNCTIONS, "make_staging").text(host)?;
            host.upload(snapshot, place.trim_end())?;
            let arguments = [&members[&id].name, &members[&id].peer_url].into_iter().chain(&shared);
            Call::new("unpack the snapshot", FUNCTIONS, "unpack", arguments).text(host)
        };
        self.visit.step((1, STEPS), "Unpack the snapshot", masters, unpack).map(drop)
    }

    /// Takes out of the record what the restore undoes, so that a later plan makes up for it.
    fn amend_record(&mut self) -> Result<(), Diagnostic> {
        let masters = self.visit.masters();
        let (cluster, observer) = (&mut self.visit.cluster, self.visit.observer);
        for id in masters.into_iter().filter(|id| !self.members.contains_key(id)) {
            cluster
                .record
                .steps
                .insert(StepKey::of_host(StepKind::Enrol, id), StepState::default());
            let note = format!("{} is left out of etcd", cluster.record.hosts[&id]);
            observer.notice(&Diagnostic::note(note).help("take it out with `caulk delete`"));
        }
        // kubeadm keeps its settings in etcd, and a node that joined with the old ones would differ.
        let then = self.saved.origin().map(|origin| (&origin.kubernetes, &origin.settings));
        if let Some(state) = &mut cluster.record.kubernetes
            && then != Some((&state.version, &state.settings))
        {
            state.settings = Fingerprint::of(&"restored".into());
            let note = Diagnostic::note("kubeadm's and kube-proxy's settings go back too");
            observer.notice(&note.help("`caulk apply` brings them up to date"));
        }
        let undone = cluster.steps_undone_by(self.saved.origin().map(|origin| origin.taken))?;
        let names: Vec<&str> =
            undone.iter().filter_map(|key| key.app.as_deref().or(key.image.as_deref())).collect();
        if !names.is_empty() {
            let note = format!("what these did in Kubernetes goes back too: {}", names.join(", "));
            observer.notice(&Diagnostic::note(note).help("`caulk apply` runs them again"));
        }
        cluster.record.abandon(&undone);
        cluster.folder.save(&cluster.record, &cluster.credentials)
    }

    /// No master starts before all have swapped, and none swaps before all have stopped.
    fn replace(&mut self, masters: &BTreeSet<HostId>, stamp: &str) -> Result<(), Diagnostics> {
        let visit = &mut self.visit;
        let stop = Call::bare("stop the control plane", FUNCTIONS, "stop_control_plane");
        visit.step((2, STEPS), "Stop the control plane", masters, |_, host| stop.text(host))?;
        let swap = Call::new("replace etcd's data", FUNCTIONS, "swap_data", [stamp]);
        let kept =
            visit.step((3, STEPS), "Replace etcd's data", masters, |_, host| swap.text(host))?;
        for (id, place) in kept.iter().filter(|(_, place)| !place.is_empty()) {
            let text = &format!("the old data is kept in {}", place.trim_end());
            visit.observer.progress(Progress::Remark { host: &visit.name(*id), text });
        }
        let start = Call::bare("start the control plane", FUNCTIONS, "start_control_plane");
        visit
            .step((4, STEPS), "Start the control plane", masters, |_, host| start.text(host))
            .map(drop)
    }
}
