//! Renews the masters' leases while a run is busy elsewhere.
//!
//! It uses SSH connections of its own, which are not opened until the first renewal is due.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_host::{ErrorKind, HeldLease, Host, HostError, SshClient, SshTarget, Stop};

use crate::Cluster;
use crate::fleet::{Fleet, recorded_target};
use crate::replica::replica_hosts;

const BEAT: Duration = Duration::from_secs(super::TERM.as_secs() / 4);

/// The renewing threads end when this is dropped.
pub(crate) struct Heartbeat {
    _endings: Vec<Sender<()>>,
    has_lost_lease: Arc<AtomicBool>,
}

struct Renewer {
    client: SshClient,
    target: SshTarget,
    held_lease: HeldLease,
    host: Option<Host>,
}

impl Heartbeat {
    /// Starts renewing the leases. If another operator has taken one, it requests `stop`.
    pub(super) fn start(
        fleet: &mut Fleet,
        cluster: &Cluster<'_>,
        stop: &Stop,
    ) -> Result<Self, Diagnostic> {
        let mut endings = Vec::new();
        let has_lost_lease = Arc::new(AtomicBool::new(false));
        for id in replica_hosts(&cluster.record) {
            let held_lease = fleet.host(id).and_then(|host| host.held_lease().clone());
            let Some((held_lease, target)) =
                held_lease.zip(recorded_target(&cluster.record.hosts[&id], &cluster.credentials)?)
            else {
                continue;
            };
            let pulse = Renewer { client: fleet.client()?.clone(), target, held_lease, host: None };
            let (ending, ended) = mpsc::channel();
            let stop = stop.clone();
            let has_lost_lease = Arc::clone(&has_lost_lease);
            // The thread is not joined, so that a master that is down cannot delay the end of a
            // run.
            thread::spawn(move || {
                if pulse.beats_until_ousted(&ended) {
                    has_lost_lease.store(true, Ordering::SeqCst);
                    stop.request();
                }
            });
            endings.push(ending);
        }
        Ok(Self { _endings: endings, has_lost_lease })
    }

    pub(crate) fn has_lost_lease(&self) -> bool {
        self.has_lost_lease.load(Ordering::SeqCst)
    }
}

impl Renewer {
    /// Renews the lease until another operator takes it (true) or the heartbeat is dropped (false).
    fn beats_until_ousted(mut self, ended: &Receiver<()>) -> bool {
        while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
            if self.renew().is_err_and(|error| error.kind() == ErrorKind::Fenced) {
                return true;
            }
        }
        false
    }

    fn renew(&mut self) -> Result<(), HostError> {
        let connect = || self.client.connect(&self.target).map(|(host, _)| host);
        let host = self.host.take().map_or_else(connect, Ok)?;
        let host = self.host.insert(host);
        *host.held_lease() = Some(self.held_lease.clone());
        host.renew_lease()
    }
}
