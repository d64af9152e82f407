//! Gives every master a snapshot's data. No step counts on an earlier run's, so a restore that was
//! cut off is finished by starting it again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::Host;
use caulk_plan::kubernetes::Version;
use caulk_spec::Address;
use caulk_spec::record::{Fingerprint, HostId};
use jiff::Timestamp;

use super::Origin;
use super::saved::Saved;
use crate::kubernetes::etcd;
use crate::kubernetes::remote::Call;
use crate::kubernetes::sections::Sections;
use crate::kubernetes::visit::{Visit, sort_out};
use crate::{Cluster, Observer, Progress};

const FUNCTIONS: &str = include_str!("../scripts/restore.sh");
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

/// A master's member of etcd.
struct Member {
    name: String,
    peer_url: String,
    /// The master's `ca.crt`.
    authority: String,
    /// 0 if etcd is down.
    revision: u64,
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

fn describe_members(
    visit: &mut Visit<'_>,
    without: &[Address],
) -> Result<BTreeMap<HostId, Member>, Diagnostics> {
    let call = Call::bare("restore", FUNCTIONS, "describe_member");
    let mut answers =
        visit.ask(&visit.masters(), |_, host| Ok(Member::parse(&call.text(host)?)))?;
    for id in visit.cluster.record.find_hosts(without)?.into_iter().collect::<BTreeSet<_>>() {
        if answers.remove(&id).is_none_or(|_| !visit.is_lost(id)) {
            let host = visit.name(id);
            let error =
                Diagnostic::error(format!("--without names {host}, which is no lost master"));
            return Err(error
                .help("a master that answers would go on serving its old data")
                .into());
        }
    }
    let lost: Vec<String> =
        answers.keys().filter(|id| visit.is_lost(**id)).map(|id| visit.name(*id)).collect();
    let (members, mut failures) = sort_out(answers);
    if !lost.is_empty() {
        failures.push(
            Diagnostic::error("nothing was changed: a restore needs every master")
                .help(format!("if they are gone for good, give --without {}", lost.join(","))),
        );
    } else if members.is_empty() && !failures.has_errors() {
        failures.push(Diagnostic::error("no master is left to restore on"));
    }
    failures.into_result().map(|_| members)
}

impl Member {
    fn parse(output: &str) -> Self {
        let sections = Sections::new(output);
        Self {
            name: sections.text("name"),
            peer_url: sections.text("peer"),
            authority: sections.text("authority"),
            revision: etcd::standing(&sections).map_or(0, |standing| standing.header.revision),
        }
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
        let masters: BTreeSet<HostId> = self.members.keys().copied().collect();
        let stamp = Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
        if let Err(mut failures) = self.unpack(&masters, &stamp) {
            let tidy = Call::bare("remove the snapshot", FUNCTIONS, "drop_staging");
            self.visit.ask(&masters, |_, host| tidy.text(host))?;
            failures.push(Diagnostic::note("this run has stopped nothing, and replaced no data"));
            return Err(failures);
        }
        self.forget_later_settings()?;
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

    /// kubeadm keeps its settings in etcd, and a node that joined with the old ones would differ.
    fn forget_later_settings(&mut self) -> Result<(), Diagnostic> {
        let cluster = &mut self.visit.cluster;
        let Some(state) = &mut cluster.record.kubernetes else { return Ok(()) };
        let origin = self.saved.origin();
        if origin
            .is_some_and(|it| (&it.kubernetes, &it.settings) == (&state.version, &state.settings))
        {
            return Ok(());
        }
        state.settings = Fingerprint::of(&"restored".into());
        let note = Diagnostic::note("kubeadm's and kube-proxy's settings go back too");
        self.visit.observer.notice(&note.help("`caulk apply` brings them up to date"));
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
