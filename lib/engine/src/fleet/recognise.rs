//! Whether a host is the one that the record means, and what it says of the cluster.

use caulk_base::{Code, Diagnostic};
use caulk_host::{Facts, Lease};
use caulk_image::Platform;
use caulk_plan::Fact;
use caulk_spec::record::{HostChange, HostId, Revision, RunId};

use super::Loss;
use super::rewind::record_at;
use crate::replica::Stamp;
use crate::{Cluster, Observer};

/// What a host said when it was logged in to.
#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) lease: Lease,
    /// The latest run that has changed it.
    pub(crate) run: Option<RunId>,
    /// Says which record it has a copy of.
    pub(crate) replica_stamp: Option<Stamp>,
    /// Tells a new host from every other.
    pub(crate) instance: Option<String>,
    /// It carries the cluster's id.
    pub(crate) is_ours: bool,
    pub(crate) is_reinstalled: bool,
    /// It has lost the latest of what was done on it.
    pub(crate) is_behind: bool,
}

/// Checks that a host is the one that the record means, and adds to `news` where it differs.
pub(super) fn recognise(
    cluster: &Cluster<'_>,
    id: HostId,
    facts: &Facts,
    news: &mut Vec<Fact>,
    observer: &dyn Observer,
) -> Result<Seen, Loss> {
    let was_joined = cluster.record.has_joined(id);
    let record = &cluster.record;
    let root = cluster.layout().root;
    let host = &record.hosts[&id];
    let stranger = |message: String, help: String| {
        let error = Diagnostic::coded(Code::WrongCluster, message).help(help);
        Err(Loss { error, is_gone: true, is_stranger: true })
    };
    match &facts.identity {
        Some(identity) if identity.cluster_id != record.id => {
            return stranger(
                format!(
                    "{host} belongs to another cluster, named {} (id {})",
                    identity.cluster_name, identity.cluster_id
                ),
                format!(
                    "name that one with --cluster, or fetch its record with `caulk adopt --masters`; to give it up, remove {root}/identity on the host"
                ),
            );
        }
        Some(identity) => {
            let claimed =
                identity.host_id.parse().map(HostId).ok().filter(|claimed| *claimed != id);
            if let Some(other) = claimed.and_then(|claimed| record.hosts.get(&claimed)) {
                let help = "list each host once, under the address that it was added with";
                return stranger(
                    format!("{host} is the host that this cluster knows as {other}"),
                    help.to_owned(),
                );
            }
        }
        None if was_joined && matches!(host.change, Some(HostChange::Address(_))) => {
            return stranger(
                format!(
                    "{host} is not the host that the cluster {} had at its old address",
                    record.name
                ),
                "check the new address; a host that was installed anew is deleted and added"
                    .to_owned(),
            );
        }
        None if was_joined && host.has_moved() => {
            return stranger(
                format!(
                    "on its new port, {host} is not the host that the cluster {} has there",
                    record.name
                ),
                "if this is another cluster, name it with --cluster NAME".to_owned(),
            );
        }
        None if record.has_joined(id) => {
            let warning = format!("{host} has lost {root}/identity, so it is taken for a new host");
            observer.notice(
                &Diagnostic::warning(warning).help("`caulk apply` gives it all that it lacks"),
            );
            news.push(Fact::Reinstalled(id));
        }
        None => {}
    }
    news.push(Fact::Platform(id, Platform::from_uname(&facts.machine)));
    // What a host without the cluster's id remembers is of some earlier cluster.
    let is_ours = facts.identity.is_some();
    let run: Option<RunId> =
        facts.lease.run.as_ref().filter(|_| is_ours).and_then(|run| run.parse().ok());
    // The first release leaves the number of its run, and counts no request.
    let revision = run.as_ref().map(|run| match facts.lease.revision {
        Some(counted) => Revision(counted).max(Revision::start_of(run.serial)),
        None => Revision::end_of(run.serial),
    });
    let behind_at = revision.filter(|revision| *revision < cluster.record.revision_of(id));
    if let Some(revision) = behind_at {
        let serial = revision.serial();
        let warning = format!(
            "{host} is back at run {serial}, as after a return to a snapshot or a power cut"
        );
        observer
            .notice(&Diagnostic::warning(warning).help("`caulk apply` gives it all that it lacks"));
        let past = Box::new(record_at(cluster, id, revision)?);
        news.push(Fact::Behind { host: id, revision, past });
    }
    Ok(Seen {
        lease: facts.lease.clone(),
        run,
        replica_stamp: facts.replica_stamp.as_deref().filter(|_| is_ours).and_then(Stamp::parse),
        instance: facts.instance.clone(),
        is_ours,
        is_reinstalled: was_joined && !is_ours,
        is_behind: behind_at.is_some(),
    })
}
