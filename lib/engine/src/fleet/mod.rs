//! Connections to a cluster's hosts, and work on many of them at once.

mod jobs;
mod login;
mod recognise;
mod rewind;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caulk_base::{Diagnostic, Diagnostics, parallel};
use caulk_host::{ErrorKind, Facts, Host, HostError, SshClient, SshOptions, SshTarget, Stop};
use caulk_plan::Observed;
use caulk_spec::record::{HostChange, HostId, HostState};

pub(crate) use self::login::{recorded_target, ssh_options, ssh_target};
use self::recognise::{Seen, recognise};
use crate::lease::Heartbeat;
use crate::{Cluster, Observer};

pub(crate) struct Fleet {
    /// Made on first use, so that work with no SSH never trips over `~/.ssh/config`.
    client: Option<SshClient>,
    options: SshOptions,
    live: BTreeMap<HostId, Host>,
    at_once: usize,
    pub(crate) lost: BTreeMap<HostId, Loss>,
    pub(crate) seen: BTreeMap<HostId, Seen>,
    /// What the planner is told of the hosts.
    pub(crate) observed: Observed,
    /// It runs while leases are held.
    pub(crate) heartbeat: Option<Heartbeat>,
}

/// Why a host cannot be used.
pub(crate) struct Loss {
    pub(crate) error: Diagnostic,
    /// The host that caulk knew is not there any more, as opposed to refusing a login.
    pub(crate) is_gone: bool,
    /// Another machine is there in its place.
    pub(crate) is_stranger: bool,
}

impl From<HostError> for Loss {
    fn from(error: HostError) -> Self {
        let is_gone = matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::HostKey);
        Self { is_stranger: error.kind() == ErrorKind::HostKey, error: error.into(), is_gone }
    }
}

impl From<Diagnostic> for Loss {
    fn from(error: Diagnostic) -> Self {
        Self { error, is_gone: false, is_stranger: false }
    }
}

impl Loss {
    /// Names the host in an error that does not.
    pub(crate) fn of(self, host: &HostState) -> Self {
        Self { error: self.error.context(host), ..self }
    }

    pub(crate) fn warning(&self, context: &str) -> Diagnostic {
        self.error.clone().into_warning().context(context)
    }
}

impl Fleet {
    /// Only one who holds the cluster's lock writes down new host keys.
    pub(crate) fn new(cluster: &Cluster<'_>) -> Self {
        let known_hosts = cluster.folder.known_hosts();
        Self {
            client: None,
            options: ssh_options(cluster.context, known_hosts, cluster.lock.is_some()),
            live: BTreeMap::new(),
            at_once: cluster.options.parallel.get(),
            lost: BTreeMap::new(),
            seen: BTreeMap::new(),
            observed: Observed::default(),
            heartbeat: None,
        }
    }

    pub(crate) fn has_tried(&self, host: HostId) -> bool {
        self.live.contains_key(&host) || self.lost.contains_key(&host)
    }

    pub(crate) fn host(&mut self, id: HostId) -> Option<&mut Host> {
        self.live.get_mut(&id)
    }

    pub(crate) fn hosts(&mut self) -> impl Iterator<Item = (HostId, &mut Host)> {
        self.live.iter_mut().map(|(id, host)| (*id, host))
    }

    pub(crate) fn lose(&mut self, id: HostId, loss: Loss) {
        self.live.remove(&id);
        self.lost.insert(id, loss);
    }

    /// Hands one host to `act` apart from the others, so that both can be at work at once.
    pub(crate) fn without<T>(
        &mut self,
        id: HostId,
        act: impl FnOnce(Option<&mut Host>, &mut Self) -> T,
    ) -> T {
        let mut host = self.live.remove(&id);
        let result = act(host.as_mut(), self);
        self.live.extend(host.map(|host| (id, host)));
        result
    }

    /// Closes the connections to the other hosts.
    pub(crate) fn retain(&mut self, keep: impl Fn(HostId) -> bool) {
        self.live.retain(|id, _| keep(*id));
    }

    pub(crate) fn client(&mut self) -> Result<&SshClient, Diagnostic> {
        let client = self.client.take().map_or_else(|| SshClient::new(self.options.clone()), Ok)?;
        Ok(self.client.insert(client))
    }

    /// Logs in to hosts, and notes what they turn out to be. It changes no host and no record.
    pub(crate) fn observe(
        &mut self,
        cluster: &Cluster<'_>,
        hosts: &BTreeSet<HostId>,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let at_once = self.at_once;
        let client = if cluster.record.is_local() { None } else { Some(self.client()?) };
        let root = cluster.layout().root;
        let look = |id: HostId| -> Result<(Host, Facts), Loss> {
            let state = &cluster.record.hosts[&id];
            observer.detail(&format!("{state}: logging in"));
            let target = recorded_target(state, &cluster.credentials)?;
            let (mut host, notes) = match client.zip(target) {
                Some((client, target)) => {
                    expect_key(client, state, &target, cluster)?;
                    client.connect(&target)?
                }
                None => (Host::local(cluster.context.local_env.clone()), Vec::new()),
            };
            observer.detail(&format!("{state}: logged in"));
            notes.iter().for_each(|note| observer.notice(note));
            let facts =
                host.observe(&root).map_err(|error| Diagnostic::from(error).context(state))?;
            Ok((host, facts))
        };
        let seen = parallel::map(hosts.iter().copied(), at_once, look);
        for (id, result) in hosts.iter().zip(seen) {
            let news = &mut self.observed.facts;
            match result.and_then(|(host, facts)| {
                Ok((host, recognise(cluster, *id, &facts, news, observer)?))
            }) {
                Ok((host, seen)) => {
                    self.live.insert(*id, host);
                    self.seen.insert(*id, seen);
                }
                Err(loss) => _ = self.lost.insert(*id, loss),
            }
        }
        self.refuse_twins(cluster)
    }

    /// A host that is listed twice would run every line twice.
    fn refuse_twins(&self, cluster: &Cluster<'_>) -> Result<(), Diagnostic> {
        let mut instances = HashMap::new();
        for (id, seen) in self.seen.iter().filter(|(id, _)| !cluster.record.hosts[*id].leaving) {
            if let Some(first) = seen.instance.as_ref().and_then(|it| instances.insert(it, id)) {
                let [first, second] = [first, id].map(|id| &cluster.record.hosts[id]);
                let message = format!("{first} and {second} are the same host");
                return Err(Diagnostic::error(message).help("list it once, with all its roles"));
            }
        }
        Ok(())
    }

    /// Does one piece of work on each host. A host that did not answer is passed as `None`.
    pub(crate) fn map<T: Send, R: Send>(
        &mut self,
        work: impl IntoIterator<Item = (HostId, T)>,
        act: impl Fn(Option<&mut Host>, T) -> R + Sync,
    ) -> Vec<R> {
        let mut hosts: BTreeMap<&HostId, &mut Host> = self.live.iter_mut().collect();
        let items = work.into_iter().map(|(id, item)| (hosts.remove(&id), item));
        parallel::map(items, self.at_once, |(host, item)| act(host, item))
    }

    /// As [`Self::map`], for work that must succeed everywhere.
    pub(crate) fn each<T: Send>(
        &mut self,
        work: impl IntoIterator<Item = (HostId, T)>,
        act: impl Fn(Option<&mut Host>, T) -> Result<(), Diagnostic> + Sync,
    ) -> Result<(), Diagnostics> {
        let mut failures = Diagnostics::default();
        failures.extend(self.map(work, act).into_iter().filter_map(Result::err));
        failures.into_result().map(drop)
    }

    /// Asks those of the hosts that answered, side by side.
    pub(crate) fn ask<T: Send>(
        &mut self,
        hosts: &BTreeSet<HostId>,
        question: impl Fn(HostId, &mut Host) -> T + Sync,
    ) -> Vec<(HostId, T)> {
        let live = self.live.iter_mut().filter(|(id, _)| hosts.contains(id));
        parallel::map(live, self.at_once, |(id, host)| (*id, question(*id, host)))
    }

    /// Asks those of the hosts that answered in turn, until one has no error. Otherwise it gives
    /// the last host's error, or `None` if there was no host to ask.
    pub(crate) fn ask_in_turn<T>(
        &mut self,
        hosts: impl IntoIterator<Item = HostId>,
        mut question: impl FnMut(&mut Host) -> Result<T, Diagnostic>,
    ) -> Result<T, Option<(HostId, Diagnostic)>> {
        let mut failure = None;
        for id in hosts {
            match self.live.get_mut(&id).map(&mut question) {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(error)) => failure = Some((id, error)),
                None => {}
            }
        }
        Err(failure)
    }

    pub(crate) fn forget_former_key(
        &mut self,
        cluster: &Cluster<'_>,
        before: &HostState,
        host: &HostState,
    ) -> Result<(), Diagnostic> {
        let target = |host| recorded_target(host, &cluster.credentials);
        match target(before)?.zip(target(host)?) {
            Some((former, target)) => Ok(self.client()?.forget_former(&former, &target)?),
            None => Ok(()),
        }
    }

    pub(crate) fn forget_key(
        &mut self,
        cluster: &Cluster<'_>,
        host: &HostState,
    ) -> Result<(), Diagnostic> {
        match recorded_target(host, &cluster.credentials)? {
            Some(target) => Ok(self.client()?.forget(&target)?),
            None => Ok(()),
        }
    }
}

fn expect_key(
    client: &SshClient,
    host: &HostState,
    target: &SshTarget,
    cluster: &Cluster<'_>,
) -> Result<(), Loss> {
    match &host.change {
        Some(HostChange::Address(before)) => {
            let former = recorded_target(before, &cluster.credentials)?;
            former.map_or(Ok(()), |former| client.expect_same_key(&former, target))?;
        }
        Some(HostChange::Reinstalled) => client.expect_new_key(target)?,
        Some(HostChange::Port) | None => {}
    }
    Ok(())
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.free_leases();
    }
}

/// For work that only a lost lease stops.
pub(crate) fn new_stop() -> Result<Stop, Diagnostic> {
    Stop::new().map_err(|error| Diagnostic::error(format!("cannot open a socket: {error}")))
}
