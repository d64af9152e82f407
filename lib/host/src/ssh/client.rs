//! Connects to hosts, and holds the state that all connections of one run share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use caulk_base::Diagnostic;

use super::config_file::{self, ConfigFiles};
use super::connection::Connection;
use super::credentials::{Credentials, GivenKeys, PrivateKey};
use super::dial::dial;
use super::gate::Gate;
use super::known_hosts::KnownHosts;
use super::login::log_in;
use super::root_shell::RootLogin;
use super::route::{Hop, Route, Router};
use crate::error::{ErrorKind, Result};
use crate::host::{Host, Transport};
use crate::shell::Shell;

/// How to log in to a host. A field that is `None` comes from ssh's files, or else defaults to
/// root, port 22, the agent and `~/.ssh/id_*`.
///
/// It has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub struct SshTarget {
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    /// The password is used both for the login and for sudo.
    pub password: Option<String>,
    /// The path may start with `~`.
    pub key_file: Option<PathBuf>,
    pub key_data: Option<String>,
    pub key_passphrase: Option<String>,
    /// The bastion as `[user@]host[:port]`, several separated by commas, or `none`.
    pub proxy_jump: Option<String>,
}

#[derive(Clone, Debug)]
pub struct SshOptions {
    /// The folder that holds `.ssh`.
    pub home: Option<PathBuf>,
    /// The folder of the system's `ssh_config` and `ssh_known_hosts`.
    pub system: PathBuf,
    /// The agent's socket.
    pub agent: Option<PathBuf>,
    /// The cluster's own `known_hosts` file.
    pub known_hosts: PathBuf,
    pub record_new_keys: bool,
    /// This limit applies to reaching a host, and to each step of logging in.
    pub connect_timeout: Duration,
}

impl SshOptions {
    pub(super) fn expand_home(&self, path: &Path) -> std::result::Result<PathBuf, Diagnostic> {
        match (path.strip_prefix("~"), &self.home) {
            (Err(_), _) => Ok(path.to_owned()),
            (Ok(rest), Some(home)) => Ok(home.join(rest)),
            (Ok(_), None) => Err(Diagnostic::error(format!("cannot find {}", path.display()))
                .help("set HOME, or write the path in full")),
        }
    }
}

#[derive(Clone)]
pub struct SshClient(Arc<Shared>);

struct Shared {
    options: SshOptions,
    config: ConfigFiles,
    known_hosts: Mutex<KnownHosts>,
    warned: Mutex<HashSet<String>>,
    bastions: Gate,
}

impl SshClient {
    /// Reads ssh's configuration.
    pub fn new(options: SshOptions) -> Result<Self> {
        let config = config_file::read(&options)?;
        let known_hosts = KnownHosts::new(options.known_hosts.clone(), options.record_new_keys);
        Ok(Self(Arc::new(Shared {
            options,
            config,
            known_hosts: Mutex::new(known_hosts),
            warned: Mutex::default(),
            bastions: Gate::new(),
        })))
    }

    /// Logs in and becomes root. The diagnostics report new host keys and unsupported settings,
    /// each once in a run.
    pub fn connect(&self, target: &SshTarget) -> Result<(Host, Vec<Diagnostic>)> {
        let mut remote = Remote {
            route: self.route(target)?,
            keys: PrivateKey::given(target, &self.0.options)?,
            target: target.clone(),
            shared: Arc::clone(&self.0),
            connection: None,
            needs_terminal: false,
        };
        let mut notes = std::mem::take(&mut remote.route.warnings);
        // A setting that was ignored may be why the login fails.
        let shell = remote
            .open_shell()
            .map_err(|error| notes.iter().fold(error, |error, note| error.also(note)))?;
        notes.retain(|warning| lock(&self.0.warned).insert(warning.to_string()));
        for hop in remote.route.bastions.iter().chain([&remote.route.host]) {
            notes.extend(lock(&self.0.known_hosts).announce(hop)?);
        }
        Ok((Host::remote(remote, shell), notes))
    }

    /// Takes `target` only if it shows the key that is known for `former`, and then records that.
    pub fn expect_same_key(&self, former: &SshTarget, target: &SshTarget) -> Result<()> {
        let (former, route) = (self.route(former)?, self.route(target)?);
        lock(&self.0.known_hosts).expect_same_key(&former.host, &route.host)
    }

    /// Takes the host's key as at a first login, whatever the cluster's own `known_hosts` has.
    pub fn expect_new_key(&self, target: &SshTarget) -> Result<()> {
        lock(&self.0.known_hosts).expect_new_key(&self.route(target)?.host);
        Ok(())
    }

    /// Removes the host's key from the cluster's own `known_hosts`.
    pub fn forget(&self, target: &SshTarget) -> Result<()> {
        lock(&self.0.known_hosts).forget(&self.route(target)?.host.known_as)
    }

    /// The same for `former`, unless ssh's settings give `target` the same name.
    pub fn forget_former(&self, former: &SshTarget, target: &SshTarget) -> Result<()> {
        let is_same = self.route(former)?.host.known_as == self.route(target)?.host.known_as;
        if is_same { Ok(()) } else { self.forget(former) }
    }

    fn route(&self, target: &SshTarget) -> Result<Route> {
        Ok(Router { config: &self.0.config, options: &self.0.options }.route(target)?)
    }
}

/// One host's connection. libssh2 has one lock for each session, so hosts share no session, not
/// even to a bastion.
struct Remote {
    shared: Arc<Shared>,
    target: SshTarget,
    route: Route,
    keys: GivenKeys,
    connection: Option<Arc<Connection>>,
    /// sudo logs each refusal, so it is asked without a terminal only once.
    needs_terminal: bool,
}

impl Remote {
    fn connect(&self) -> Result<Arc<Connection>> {
        let mut bastion = None;
        for hop in &self.route.bastions {
            let reached = self.log_in(hop, bastion.as_ref(), true);
            bastion = Some(reached.map_err(|error| error.context("at the bastion"))?);
        }
        self.log_in(&self.route.host, bastion.as_ref(), false)
    }

    fn log_in(
        &self,
        hop: &Hop,
        via: Option<&Arc<Connection>>,
        is_bastion: bool,
    ) -> Result<Arc<Connection>> {
        let credentials = Credentials::gather(hop, &self.target, &self.keys, is_bastion);
        // Most proxies log in to a bastion themselves.
        let is_shared = is_bastion || hop.proxy_command.is_some();
        let mut turn = is_shared.then(|| self.shared.bastions.enter());
        log_in(hop, credentials, || dial(hop, via, &self.shared.known_hosts, turn.as_mut()))
    }

    fn root_shell(&mut self, connection: Arc<Connection>) -> Result<Shell> {
        let password = self.target.password.as_deref();
        let login = RootLogin { connection: &connection, user: &self.route.host.user, password };
        let shell = login.open(&mut self.needs_terminal);
        let shell = shell.map_err(|error| error.context(&self.route.host))?;
        self.connection = Some(connection);
        Ok(shell)
    }
}

impl Transport for Remote {
    fn open_shell(&mut self) -> Result<Shell> {
        match self.connection.take().map(|connection| self.root_shell(connection)) {
            Some(Err(error)) if error.kind() == ErrorKind::LinkLost => {}
            Some(shell) => return shell,
            None => {}
        }
        self.root_shell(self.connect()?)
    }

    fn disconnect(&mut self) {
        self.connection = None;
    }
}

/// Locks a mutex even if it is poisoned. The data is consistent between any two statements, so
/// another thread's panic cannot have damaged it.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
