//! `adopt` of a cluster that caulk made: its record and images come from a master.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{Host, Identity, SshClient};
use caulk_plan::Layout;
use caulk_spec::edit::HostIndex;
use caulk_spec::record::{HostId, RunId};
use caulk_spec::{ClusterName, Concealed, Credentials, MASTER, Record, Spec, Ssh};

use super::parcel::Parcel;
use super::{Stamp, images, replica_hosts};
use crate::fleet::{Fleet, new_stop, ssh_options, ssh_target};
use crate::request::set_spec;
use crate::storage::{Draft, SHARED_NAMES};
use crate::{Cluster, Context, Observer, Progress};

/// A master that keeps a record, found with no record here.
pub struct Found {
    pub name: ClusterName,
    identity: Identity,
    run: RunId,
    /// Whether that run has ended, so that the master has all of it.
    has_ended: bool,
    host: Host,
    place: String,
}

#[derive(Default)]
pub struct FetchRequest {
    /// With none, the masters are those of this machine's own record.
    pub found: Option<Found>,
    /// A Spec whose logins are this operator's, and the secrets that went into it.
    pub file: Option<(Spec, Concealed)>,
    pub login: Ssh,
}

impl Found {
    /// Asks the Spec's masters in turn. `None` if the first that answers keeps no record.
    pub fn among(
        context: &Context,
        spec: &Spec,
        observer: &dyn Observer,
    ) -> Result<Option<Self>, Diagnostics> {
        // No cluster has this name, so no key is known but the user's own.
        let client = SshClient::new(ssh_options(context, context.clusters.join(".none"), false))
            .map_err(Diagnostic::from)?;
        let root = Layout::remote_root(spec);
        let masters = spec.hosts.iter().filter(|host| host.has_role(MASTER));
        let mut failures = Diagnostics::default();
        for candidate in masters.chain(spec.hosts.first().filter(|host| !host.has_role(MASTER))) {
            let login = candidate.login(&spec.ssh);
            let look = || -> Result<Option<Self>, Diagnostic> {
                let target = ssh_target(&candidate.address, &login, &Credentials::default())?;
                let (mut host, notes) = client.connect(&target)?;
                let facts = host.observe(root)?;
                let stamp = facts.replica_stamp.as_deref().and_then(Stamp::parse);
                let Some((identity, stamp)) = facts.identity.zip(stamp) else { return Ok(None) };
                notes.iter().for_each(|note| observer.notice(note));
                let name = identity.cluster_name.parse().map_err(Diagnostic::error)?;
                Ok(Some(Self {
                    name,
                    identity,
                    has_ended: stamp.record.is_some(),
                    run: stamp.run,
                    host,
                    place: format!("{root}/kept"),
                }))
            };
            if let Some(found) = failures.keep(look()) {
                return Ok(found);
            }
        }
        failures.into_result().map(|_| None)
    }
}

impl Found {
    /// Whether this machine's record has the run that was found.
    pub fn is_known_to(&self, cluster: &Cluster<'_>) -> bool {
        cluster.record.id == self.identity.cluster_id && cluster.record.knows(&self.run)
    }
}

/// Returns false if the record here was current. It changes no host, unless a run was left
/// unfinished: then its operator is shut out, and its jobs are waited for.
pub fn fetch(
    mut cluster: Cluster<'_>,
    request: FetchRequest,
    observer: &dyn Observer,
) -> Result<bool, Diagnostics> {
    let FetchRequest { found, file, login } = request;
    let own = cluster.record.clone();
    let (logins, concealed) = match file {
        Some(file) => file,
        None => (cluster.secrets().logins()?, Concealed::default()),
    };
    let logins = Spec { ssh: login.over(&logins.ssh), ..logins };
    cluster.credentials.learn(&concealed, &mut cluster.record)?;
    let mut named = None;
    match found {
        Some(found) if !own.is_new() && own.id != found.identity.cluster_id => {
            let message = format!("this machine has another cluster named {}", own.name);
            let help = "set CAULK_HOME to another folder for this one";
            return Err(Diagnostic::error(message).help(help).into());
        }
        Some(mut found) if !found.is_known_to(&cluster) => {
            let draft = download(&cluster, &mut found.host, &found.place)?;
            cluster.folder.learn_host_keys(&draft)?;
            take_in(&mut cluster, &draft, &logins)?;
            named = Some((found, draft));
        }
        _ => cluster.require_record().and_then(|()| log_in_as(&mut cluster, &logins))?,
    }

    let mut fleet = Fleet::new(&cluster);
    fleet.observe(&cluster, &replica_hosts(&cluster.record).into_iter().collect(), observer)?;
    if let Some((found, draft)) =
        named.filter(|(found, _)| found.has_ended && fleet.seen.is_empty())
    {
        return Ok(take_from_moved_master(&cluster, &own, found, &draft, observer).map(|()| true)?);
    }
    let replicas = find_replicas(&cluster, &mut fleet, observer)?;
    let best = replicas[0];
    let place = cluster.layout().replica();
    let is_news = fleet.seen[&best].replica_stamp.as_ref().is_some_and(|it| !own.knows(&it.run));
    if let Some(host) = fleet.host(best).filter(|_| is_news) {
        let draft = download(&cluster, host, &place)?;
        let away = fleet.add_notes(&cluster, &draft)?;
        take_in(&mut cluster, &draft, &logins)?;
        for (id, heading) in away {
            if let Some(host) = cluster.record.hosts.get_mut(&id) {
                host.unread_notes.push(heading);
            }
        }
        take_history(&cluster, &own, &draft, observer)?;
    } else if cluster.record.runs != own.runs {
        let message =
            "the master that has the latest record does not answer at its recorded address";
        return Err(Diagnostic::error(message).help("bring it back, and try again").into());
    }
    cluster.folder.save(&cluster.record, &cluster.credentials)?;
    fetch_images(&cluster, &mut fleet, &replicas, observer);
    if let Some(name) = cluster.record.spec.reference_to_secret() {
        let warning = format!("the masters keep no secret of the Clusterfile, such as `{name}`");
        observer.notice(&Diagnostic::warning(warning).help("`caulk apply -f` with it brings them"));
    }
    Ok(is_news)
}

/// `own` is the record that this machine had.
pub(super) fn take_history(
    cluster: &Cluster<'_>,
    own: &Record,
    draft: &Draft,
    observer: &dyn Observer,
) -> Result<(), Diagnostic> {
    let has_diverged = own.runs.last().is_some_and(|run| !cluster.record.descends_from(run));
    if let Some(aside) = cluster.folder.take_history(draft, has_diverged)? {
        let warning = "the masters never heard of this machine's last run, which is dropped";
        let help = format!("the record that had it is now {}", aside.display());
        observer.notice(&Diagnostic::warning(warning).help(help));
    }
    Ok(())
}

/// A cluster that has been shipped answers at none of its recorded addresses, so the master that
/// the user has named is all there is to go by. `readdress` refuses the record if it is stale.
fn take_from_moved_master(
    cluster: &Cluster<'_>,
    own: &Record,
    mut master: Found,
    draft: &Draft,
    observer: &dyn Observer,
) -> Result<(), Diagnostic> {
    take_history(cluster, own, draft, observer)?;
    cluster.folder.save(&cluster.record, &cluster.credentials)?;
    if let Err(error) = images::receive(cluster, &mut master.host) {
        let warning = error.into_warning().context("the master's images were not fetched");
        observer.notice(&warning.help("bring them with `caulk load`"));
    }
    let warning = Diagnostic::warning("no master answers at its recorded address");
    observer.notice(&warning.help("if the hosts have moved, give `caulk readdress OLD=NEW…`"));
    Ok(())
}

/// Makes sure that nobody is changing the record, and lists the masters that keep one, best first.
fn find_replicas(
    cluster: &Cluster<'_>,
    fleet: &mut Fleet,
    observer: &dyn Observer,
) -> Result<Vec<HostId>, Diagnostics> {
    let is_open = |stamp: &Stamp| stamp.record.is_none();
    let stamps =
        || fleet.seen.iter().filter_map(|(id, seen)| Some((*id, seen.replica_stamp.as_ref()?)));
    let mut replicas: Vec<_> = stamps().map(|(id, it)| (it.run.serial, !is_open(it), id)).collect();
    replicas.sort_by(|a, b| b.cmp(a));
    let Some(&(_, has_ended, _)) = replicas.first() else {
        let mut errors =
            Diagnostics::from(Diagnostic::error("no master that answers keeps a record"));
        errors.extend(fleet.lost.values().map(|loss| loss.error.clone()));
        return Err(errors);
    };
    if !has_ended || fleet.other_holder(cluster).is_some() {
        fleet.require_free_lease(cluster, observer)?;
        let all: BTreeSet<HostId> = cluster.record.hosts.keys().copied().collect();
        let unseen = all.iter().copied().filter(|id| !fleet.has_tried(*id)).collect();
        fleet.observe(cluster, &unseen, observer)?;
        let stop = new_stop()?;
        fleet.take_leases(cluster, &all, &stop)?;
        fleet.await_jobs(cluster, &all, [].iter(), &stop, observer)?;
    }
    fleet.lost.values().for_each(|loss| observer.notice(&loss.warning("going on without a host")));
    Ok(replicas.into_iter().map(|(.., id)| id).collect())
}

pub(crate) fn download(
    cluster: &Cluster<'_>,
    host: &mut Host,
    place: &str,
) -> Result<Draft, Diagnostic> {
    let parcel = Parcel::download(host, place, &SHARED_NAMES, &cluster.folder)?;
    let draft = cluster.folder.draft()?;
    parcel.names().try_for_each(|name| draft.add(name, || parcel.open(name)))?;
    Ok(draft)
}

fn take_in(cluster: &mut Cluster<'_>, draft: &Draft, logins: &Spec) -> Result<(), Diagnostic> {
    let (record, credentials) = draft.read(&cluster.credentials.concealed)?;
    if record.name != cluster.record.name || record.is_local() {
        let message = format!("the masters keep the record of a cluster named {}", record.name);
        return Err(Diagnostic::error(message).help("give that name, or leave --cluster out"));
    }
    cluster.record = record.without_logins();
    cluster.credentials = credentials;
    log_in_as(cluster, logins)
}

pub(super) fn log_in_as(cluster: &mut Cluster<'_>, logins: &Spec) -> Result<(), Diagnostic> {
    let mut spec = cluster.record.spec.clone();
    let index = HostIndex::of(logins);
    spec.ssh = logins.ssh.over(&spec.ssh);
    for host in &mut spec.hosts {
        if let Some(position) = index.find(&host.address, &host.login(&spec.ssh)) {
            host.ssh = logins.hosts[position].ssh.over(&host.ssh);
        }
    }
    let leaving: Vec<HostId> =
        cluster.record.hosts.iter().filter(|(_, it)| it.leaving).map(|(id, _)| *id).collect();
    set_spec(&mut cluster.record, &mut cluster.credentials, spec, &cluster.context.limits)?;
    let Ssh { passwd, pk, pk_data, pk_passwd, .. } = cluster.record.spec.ssh.clone();
    let keys = Ssh { passwd, pk, pk_data, pk_passwd, ..Ssh::default() };
    for id in leaving {
        let host = &mut cluster.record.hosts[&id];
        host.login = host.login.over(&keys);
        host.leaving = true;
    }
    Ok(())
}

/// The record is of use without them, so what fails here is a warning.
fn fetch_images(
    cluster: &Cluster<'_>,
    fleet: &mut Fleet,
    replicas: &[HostId],
    observer: &dyn Observer,
) {
    let lacking = || -> Vec<String> {
        let entries = cluster.record.spec.image.iter();
        let images = entries.filter_map(|entry| cluster.record.images.get(entry.id()));
        let earlier = cluster.record.images_of_good_states().map(|it| (&it.name, &it.digest));
        let images = images.map(|image| (&image.name, &image.digest)).chain(earlier);
        let lacking = images.filter(|(_, digest)| !cluster.context.store.contains(digest));
        let names: BTreeSet<String> = lacking.map(|(name, _)| name.to_string()).collect();
        names.into_iter().collect()
    };
    let mut causes = String::new();
    for id in replicas {
        let names = lacking().join(", ");
        let name = cluster.record.hosts[id].to_string();
        let Some(host) = fleet.host(*id).filter(|_| !names.is_empty()) else { continue };
        observer.progress(Progress::Remark { host: &name, text: &format!("sending {names}") });
        if let Err(error) = images::receive(cluster, host) {
            causes += &format!("\n{name}: {}", error.message);
        }
    }
    if !lacking().is_empty() {
        let warning = format!("no master has a whole copy of {}{causes}", lacking().join(", "));
        observer.notice(&Diagnostic::warning(warning).help("bring them with `caulk load`"));
    }
}
