//! A server that connections go to, and what is known of its health.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::probe::Probe;
use crate::settings::Check;
use crate::{Event, OnEvent};

pub(crate) const QUICK_CONNECT: Duration = Duration::from_secs(1);
/// The timeout of a second round, which is long enough for a lost SYN to be sent again.
const SLOW_CONNECT: Duration = Duration::from_secs(4);
const CHECK_INTERVAL: Duration = Duration::from_secs(3);
/// How soon a backend is checked once those ahead of it have failed.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The variants are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Up,
    /// The backend is not checked, because one that is preferred to it is up.
    #[default]
    Unknown,
    /// The backend accepts connections, but fails its health check or is slow to answer it.
    NotReady,
    Refusing,
    /// The backend does not answer at all, not even with a reset.
    Silent,
}

pub(crate) struct Backend {
    address: SocketAddr,
    check: Check,
    state: Mutex<State>,
    events: OnEvent,
}

#[derive(Default)]
struct State {
    health: Health,
    /// For each listener that uses this backend, the backends that it prefers to this one.
    ahead: Vec<Vec<Weak<Backend>>>,
    links: usize,
    is_checked: bool,
    is_retired: bool,
}

/// An open connection to a backend.
pub(crate) struct BackendConnection {
    pub(crate) socket: TcpStream,
    pub(crate) backend: Arc<Backend>,
}

/// Connects to the healthiest backend. It tries all of them if need be, since their recorded health
/// may be out of date.
pub(crate) fn connect_to_best(mut backends: Vec<Arc<Backend>>) -> Option<BackendConnection> {
    backends.sort_by_cached_key(|backend| backend.health());
    let quickly = backends.iter().find_map(|backend| backend.connect(QUICK_CONNECT));
    quickly.or_else(|| {
        let mut silent = backends.iter().filter(|backend| backend.health() == Health::Silent);
        silent.find_map(|backend| backend.connect(SLOW_CONNECT))
    })
}

impl Backend {
    pub(crate) fn new(address: SocketAddr, check: Check, events: OnEvent) -> Arc<Self> {
        Arc::new(Self { address, check, state: Mutex::default(), events })
    }

    pub(crate) fn health(&self) -> Health {
        self.state().health
    }

    pub(crate) fn set_preferred(&self, ahead: Vec<Vec<Weak<Self>>>) {
        self.state().ahead = ahead;
    }

    /// Stops the backend's health checks and closes its connections.
    pub(crate) fn retire(&self) {
        self.state().is_retired = true;
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.state().is_retired
    }

    pub(crate) fn start_checking(self: &Arc<Self>) {
        if !self.state().is_checked {
            let backend = Arc::clone(self);
            let started = thread::Builder::new().spawn(move || backend.check_until_retired());
            self.state().is_checked = started.is_ok();
        }
    }

    fn check_until_retired(&self) {
        let mut probe = Probe::new(self.address, self.check);
        let mut due = Instant::now();
        while !self.is_retired() {
            if !self.needs_checking() {
                probe.disconnect();
                self.note(Health::Unknown);
            } else if Instant::now() >= due {
                self.note(probe.check());
                due = Instant::now() + CHECK_INTERVAL;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Whether the backend is in use or next in line. Only those are checked, because thousands of
    /// nodes may be checking the same few servers.
    fn needs_checking(&self) -> bool {
        let (links, ahead) = {
            let state = self.state();
            (state.links, state.ahead.clone())
        };
        let has_failed =
            |it: &Weak<Self>| it.upgrade().is_none_or(|it| it.health() > Health::Unknown);
        links > 0 || ahead.iter().any(|preferred| preferred.iter().all(has_failed))
    }

    fn connect(self: &Arc<Self>, timeout: Duration) -> Option<BackendConnection> {
        let connected = TcpStream::connect_timeout(&self.address, timeout);
        let socket = connected.inspect_err(|error| self.note(Health::after(error))).ok()?;
        self.state().links += 1;
        Some(BackendConnection { socket, backend: Arc::clone(self) })
    }

    fn note(&self, health: Health) {
        let before = std::mem::replace(&mut self.state().health, health);
        if before != health && health != Health::Unknown {
            (self.events)(Event::Backend(self.address, health));
        }
    }

    /// A poisoned lock is ignored, since a thread that panics cannot leave the state half changed.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for BackendConnection {
    fn drop(&mut self) {
        self.backend.state().links -= 1;
    }
}

impl Health {
    /// The health that a failure to connect implies.
    pub(crate) fn after(error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => Self::Refusing,
            _ => Self::Silent,
        }
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Up => "is up",
            Self::Unknown => "is not checked",
            Self::NotReady => "is not ready",
            Self::Refusing => "refuses connections",
            Self::Silent => "does not answer",
        })
    }
}
