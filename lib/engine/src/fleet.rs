//! Connections to a cluster's hosts, and work on many of them at once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{ErrorKind, Facts, Host, HostError, SshClient, SshOptions, SshTarget};
use caulk_image::Platform;
use caulk_spec::Secret;
use caulk_spec::record::{HostId, HostState};

use crate::{Cluster, Observer};

const HOSTS_AT_ONCE: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct Fleet {
    /// Made on first use, so that work with no SSH never trips over `~/.ssh/config`.
    client: Option<SshClient>,
    options: SshOptions,
    live: BTreeMap<HostId, Host>,
    pub(crate) lost: BTreeMap<HostId, Loss>,
}

/// Why a host cannot be used.
pub(crate) struct Loss {
    pub(crate) error: Diagnostic,
    /// The host that caulk knew is not there any more, as opposed to refusing a login.
    pub(crate) is_gone: bool,
}

impl From<HostError> for Loss {
    fn from(error: HostError) -> Self {
        let is_gone = matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::HostKey);
        Self { error: error.into(), is_gone }
    }
}

impl Fleet {
    /// Only one who holds the cluster's lock writes down new host keys.
    pub(crate) fn new(cluster: &Cluster<'_>) -> Self {
        let options = SshOptions {
            home: cluster.context.home.clone(),
            agent: cluster.context.agent.clone(),
            known_hosts: cluster.folder.known_hosts(),
            record_new_keys: cluster.lock.is_some(),
            connect_timeout: CONNECT_TIMEOUT,
        };
        Self { client: None, options, live: BTreeMap::new(), lost: BTreeMap::new() }
    }

    pub(crate) fn has_tried(&self, host: HostId) -> bool {
        self.live.contains_key(&host) || self.lost.contains_key(&host)
    }

    pub(crate) fn host(&mut self, id: HostId) -> Option<&mut Host> {
        self.live.get_mut(&id)
    }

    fn client(&mut self) -> Result<&SshClient, Diagnostic> {
        let client = self.client.take().map_or_else(|| SshClient::new(self.options.clone()), Ok)?;
        Ok(self.client.insert(client))
    }

    /// Logs in to hosts, and notes in the record what they turn out to be. It changes no host.
    pub(crate) fn observe(
        &mut self,
        cluster: &mut Cluster<'_>,
        hosts: &BTreeSet<HostId>,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let client = if cluster.record.is_local() { None } else { Some(self.client()?) };
        let root = cluster.layout().root;
        let look = |id: HostId| -> Result<(Host, Facts), Loss> {
            let state = &cluster.record.hosts[&id];
            let target = cluster.target(state).map_err(|error| Loss { error, is_gone: false })?;
            let (mut host, notes) = match client.zip(target) {
                Some((client, target)) => client.connect(&target)?,
                None => (Host::local(cluster.context.local_env.clone()), Vec::new()),
            };
            notes.iter().for_each(|note| observer.notice(note));
            let facts = host.observe(&root).map_err(|error| Loss {
                error: Diagnostic::from(error).context(state),
                is_gone: false,
            })?;
            Ok((host, facts))
        };
        let seen = in_parallel(hosts.iter().copied().collect(), look);
        for (id, result) in hosts.iter().zip(seen) {
            match result
                .and_then(|(host, facts)| cluster.recognise(*id, &facts, observer).map(|()| host))
            {
                Ok(host) => _ = self.live.insert(*id, host),
                Err(loss) => _ = self.lost.insert(*id, loss),
            }
        }
        Ok(())
    }

    /// Does one piece of work on each host. A host that did not answer is passed as `None`.
    pub(crate) fn each<T: Send>(
        &mut self,
        work: impl IntoIterator<Item = (HostId, T)>,
        act: impl Fn(Option<&mut Host>, T) -> Result<(), Diagnostic> + Sync,
    ) -> Result<(), Diagnostics> {
        let mut hosts: BTreeMap<&HostId, &mut Host> = self.live.iter_mut().collect();
        let items = work.into_iter().map(|(id, item)| (hosts.remove(&id), item)).collect();
        let mut failures = Diagnostics::default();
        failures.extend(
            in_parallel(items, |(host, item)| act(host, item)).into_iter().filter_map(Result::err),
        );
        failures.into_result().map(drop)
    }

    /// Asks those of the hosts that answered, side by side.
    pub(crate) fn ask<T: Send>(
        &mut self,
        hosts: &BTreeSet<HostId>,
        question: impl Fn(HostId, &mut Host) -> T + Sync,
    ) -> Vec<(HostId, T)> {
        let live = self.live.iter_mut().filter(|(id, _)| hosts.contains(id)).collect();
        in_parallel(live, |(id, host)| (*id, question(*id, host)))
    }

    pub(crate) fn forget_key(
        &mut self,
        cluster: &Cluster<'_>,
        host: &HostState,
    ) -> Result<(), Diagnostic> {
        match cluster.target(host)? {
            Some(target) => Ok(self.client()?.forget(&target)?),
            None => Ok(()),
        }
    }
}

impl Cluster<'_> {
    /// `None` for this machine.
    fn target(&self, host: &HostState) -> Result<Option<SshTarget>, Diagnostic> {
        let Some(address) = &host.address else { return Ok(None) };
        let login = &host.login;
        let reveal = |secret: &Option<Secret>| {
            secret.as_ref().map(|secret| self.credentials.reveal(secret)).transpose()
        };
        Ok(Some(SshTarget {
            host: address.name().to_owned(),
            port: login.port.map(u16::from),
            user: login.user.clone(),
            password: reveal(&login.passwd)?,
            key_file: login.pk.as_ref().map(PathBuf::from),
            key_data: reveal(&login.pk_data)?,
            key_passphrase: reveal(&login.pk_passwd)?,
            proxy_jump: login.proxy_jump.clone(),
        }))
    }

    /// Checks that a host is the one that the record means.
    fn recognise(
        &mut self,
        id: HostId,
        facts: &Facts,
        observer: &dyn Observer,
    ) -> Result<(), Loss> {
        let (record, root) = (&self.record, self.layout().root);
        let host = &record.hosts[&id];
        let stranger = |message: String, help: String| {
            Err(Loss { error: Diagnostic::error(message).help(help), is_gone: true })
        };
        match &facts.identity {
            Some(identity) if identity.cluster_id != record.id => {
                return stranger(
                    format!(
                        "{host} belongs to another cluster, named {} (id {})",
                        identity.cluster_name, identity.cluster_id
                    ),
                    format!(
                        "name that one with --cluster; if its record is lost, remove {root}/identity on the host"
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
            None if record.has_joined(id) && host.moved => {
                return stranger(
                    format!(
                        "on its new port, {host} is not the host that the cluster {} has there",
                        record.name
                    ),
                    "if this is another cluster, name it with --cluster NAME".to_owned(),
                );
            }
            None if record.has_joined(id) => {
                let warning =
                    format!("{host} has lost {root}/identity, so it is taken for a new host");
                observer.notice(
                    &Diagnostic::warning(warning).help("`caulk apply` gives it all that it lacks"),
                );
                self.record.forget_steps(id);
            }
            None => {}
        }
        self.record.hosts[&id].platform = Some(Platform::from_uname(&facts.machine));
        Ok(())
    }
}

/// The results come in the order of the items.
fn in_parallel<T: Send, R: Send>(items: Vec<T>, act: impl Fn(T) -> R + Sync) -> Vec<R> {
    let workers = items.len().min(HOSTS_AT_ONCE);
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work =
        || std::iter::from_fn(next).map(|(index, item)| (index, act(item))).collect::<Vec<_>>();
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
