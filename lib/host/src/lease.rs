//! A host's lease, which gives one operator at a time the right to change the host.
//!
//! Taking a lease raises its generation. Every later request first checks that generation, so an
//! operator who has lost the lease can change nothing, even before they learn of the loss.

use std::time::Duration;

use caulk_base::shell::quote;

use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::{Script, compact};

const FUNCTIONS: &[&str] = &[
    include_str!("scripts/process.sh"),
    include_str!("scripts/remove.sh"),
    include_str!("scripts/lease.sh"),
];
const GUARD: &[&str] = &[include_str!("scripts/process.sh"), include_str!("scripts/guard.sh")];
const REVISION: &str = include_str!("scripts/revision.sh");

/// The state of a host's lease when it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// This is 0 if the lease has never been taken.
    pub generation: u64,
    /// This is `None` once the lease has been released.
    pub holder: Option<Holder>,
    /// The latest run that has changed the host.
    pub run: Option<String>,
    /// The revision of the last request that the host has carried out for a run.
    pub revision: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub id: String,
    /// The operator's name, for messages.
    pub name: String,
    /// The time since the holder's last request, by the host's clock.
    pub silent_for: Duration,
}

/// A lease that this process holds.
#[derive(Clone, Debug)]
pub struct HeldLease {
    pub root: String,
    pub generation: u64,
    /// The holder's ID. It is under 60 bytes, so that it fits in a symbolic link that needs no disk
    /// block.
    pub holder: String,
    /// The run that is recorded on the host with each request.
    pub run: Option<RunRevision>,
}

/// What a host remembers of the run that is changing it.
#[derive(Clone, Debug)]
pub struct RunRevision {
    id: String,
    /// The revision that the host is known to have reached.
    confirmed: u64,
    /// The revision that the host will have after the next request.
    next: u64,
}

impl RunRevision {
    /// The host is at `revision`, and this run's revisions count on from `first`.
    pub fn new(id: String, revision: u64, first: u64) -> Self {
        Self { id, confirmed: revision, next: first.max(revision + 1) }
    }
}

impl HeldLease {
    pub(crate) fn guard(&self) -> Script {
        let folder = format!("{}/lease", self.root);
        let mut words = vec![folder, self.generation.to_string(), self.holder.clone()];
        words.extend(self.run.iter().flat_map(|run| [run.id.clone(), run.confirmed.to_string()]));
        let mut script = Script::new("check the lease", GUARD);
        script.call("hold_lease", words);
        script
    }

    pub(crate) fn epilogue(&self) -> String {
        let Some(run) = &self.run else { return String::new() };
        let folder = quote(&format!("{}/lease", self.root));
        format!("(\n{}advance_revision {folder} {}\n)", compact(REVISION), run.next)
    }

    pub(crate) fn confirm_request(&mut self) {
        if let Some(run) = &mut self.run {
            run.confirmed = run.next;
            run.next += 1;
        }
    }
}

impl Host {
    /// Takes the lease. It fails with [`Fenced`](crate::ErrorKind::Fenced) if that generation or a
    /// later one has already been taken.
    pub fn take_lease(&mut self, held_lease: HeldLease, name: &str) -> Result<()> {
        let generation = held_lease.generation.to_string();
        let mut script = Script::new("take the lease", FUNCTIONS);
        script.call(
            "take_lease",
            [absolute(&held_lease.root)?, &generation, &held_lease.holder, name],
        );
        self.held_lease = None;
        self.ask(&script)?;
        self.held_lease = Some(held_lease);
        Ok(())
    }

    /// The lease that is held, to share it with another connection to the host or to set its run.
    pub fn held_lease(&mut self) -> &mut Option<HeldLease> {
        &mut self.held_lease
    }

    /// The revision that the host has reached in this run, or 0 if it is in none.
    pub fn revision(&self) -> u64 {
        self.held_lease
            .as_ref()
            .and_then(|held_lease| held_lease.run.as_ref())
            .map_or(0, |run| run.confirmed)
    }

    pub fn renew_lease(&mut self) -> Result<()> {
        self.ask(&Script::new("renew the lease", &[])).map(drop)
    }

    /// Releases the lease. On a host that belongs to no cluster, its files are removed too.
    pub fn release_lease(&mut self) -> Result<()> {
        let Some(HeldLease { root, generation, .. }) = &self.held_lease else { return Ok(()) };
        let mut script = Script::new("give the lease back", FUNCTIONS);
        self.ask(script.call("free_lease", [root, &generation.to_string()]))?;
        self.held_lease = None;
        Ok(())
    }
}
