//! Renews the masters' leases while a run is busy elsewhere.
//!
//! It uses SSH connections of its own, which are not opened until the first renewal is due.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_host::{ErrorKind, Host, HostError, SshClient, SshTarget, Stop, Tenure};

use crate::Cluster;
use crate::fleet::Fleet;

const BEAT: Duration = Duration::from_secs(super::TERM.as_secs() / 4);

/// The renewing threads end when this is dropped.
pub(crate) struct Heartbeat {
    _endings: Vec<Sender<()>>,
    is_ousted: Arc<AtomicBool>,
}

struct Pulse {
    client: SshClient,
    target: SshTarget,
    tenure: Tenure,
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
        let is_ousted = Arc::new(AtomicBool::new(false));
        for id in cluster.keepers() {
            let tenure = fleet.host(id).and_then(|host| host.tenure().clone());
            let Some((tenure, target)) = tenure.zip(cluster.target(&cluster.record.hosts[&id])?)
            else {
                continue;
            };
            let pulse = Pulse { client: fleet.client()?.clone(), target, tenure, host: None };
            let (ending, ended) = mpsc::channel();
            let stop = stop.clone();
            let is_ousted = Arc::clone(&is_ousted);
            // The thread is not joined, so that a master that is down cannot delay the end of a
            // run.
            thread::spawn(move || {
                if pulse.beats_until_ousted(&ended) {
                    is_ousted.store(true, Ordering::SeqCst);
                    stop.request();
                }
            });
            endings.push(ending);
        }
        Ok(Self { _endings: endings, is_ousted })
    }

    pub(crate) fn is_ousted(&self) -> bool {
        self.is_ousted.load(Ordering::SeqCst)
    }
}

impl Pulse {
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
        *host.tenure() = Some(self.tenure.clone());
        host.renew_lease()
    }
}
