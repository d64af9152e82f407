//! The right to change a host, which one operator at a time has.
//!
//! Taking a lease raises its generation. From then on each request first checks that generation, so
//! one who has lost the lease can change nothing, however late they learn of it.

use std::time::Duration;

use caulk_base::shell::quote;

use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::Script;

const FUNCTIONS: &str = concat!(
    include_str!("scripts/process.sh"),
    include_str!("scripts/remove.sh"),
    include_str!("scripts/lease.sh")
);
const GUARD: &str = concat!(include_str!("scripts/process.sh"), include_str!("scripts/guard.sh"));
const REVISION: &str = include_str!("scripts/revision.sh");

/// A lease as it was found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// 0 if it was never taken.
    pub generation: u64,
    /// `None` once it is given back.
    pub holder: Option<Holder>,
    /// The latest run that has changed the host.
    pub run: Option<String>,
    /// That of the last request which the host has carried out for a run.
    pub revision: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub id: String,
    /// For people.
    pub name: String,
    /// Since the holder's last request, by the host's clock.
    pub silent_for: Duration,
}

/// A lease that was taken.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub root: String,
    pub generation: u64,
    /// Under 60 bytes, so that it fits in a link that needs no disk block.
    pub holder: String,
    /// Marks each host that a request goes to.
    pub run: Option<RunMark>,
}

/// What a host remembers of the run that is changing it.
#[derive(Clone, Debug)]
pub struct RunMark {
    id: String,
    /// The revision that the host is known to have reached.
    confirmed: u64,
    /// The revision that it has after the next request.
    next: u64,
}

impl RunMark {
    /// The host is at `revision`, and this run's revisions count on from `first`.
    pub fn new(id: String, revision: u64, first: u64) -> Self {
        Self { id, confirmed: revision, next: first.max(revision + 1) }
    }
}

impl Tenure {
    pub(crate) fn guard(&self) -> String {
        let folder = format!("{}/lease", self.root);
        let mut words = vec![folder, self.generation.to_string(), self.holder.clone()];
        words.extend(self.run.iter().flat_map(|run| [run.id.clone(), run.confirmed.to_string()]));
        let words: Vec<String> = words.iter().map(|word| quote(word)).collect();
        format!("{GUARD}hold_lease {}\n", words.join(" "))
    }

    pub(crate) fn epilogue(&self) -> String {
        let Some(run) = &self.run else { return String::new() };
        let folder = quote(&format!("{}/lease", self.root));
        format!("(\n{REVISION}advance_revision {folder} {}\n)", run.next)
    }

    pub(crate) fn confirm_request(&mut self) {
        if let Some(run) = &mut self.run {
            (run.confirmed, run.next) = (run.next, run.next + 1);
        }
    }
}

impl Host {
    /// Fails as [`Fenced`](crate::ErrorKind::Fenced) if that generation or a later one is out.
    pub fn take_lease(&mut self, tenure: Tenure, name: &str) -> Result<()> {
        let generation = tenure.generation.to_string();
        let mut script = Script::new("take the lease", FUNCTIONS);
        script.call("take_lease", [absolute(&tenure.root)?, &generation, &tenure.holder, name]);
        self.tenure = None;
        self.ask(&script)?;
        self.tenure = Some(tenure);
        Ok(())
    }

    /// For another connection to the host, or to name the run.
    pub fn tenure(&mut self) -> &mut Option<Tenure> {
        &mut self.tenure
    }

    /// The revision that the host has reached in this run, or 0 if it is in none.
    pub fn revision(&self) -> u64 {
        self.tenure.as_ref().and_then(|tenure| tenure.run.as_ref()).map_or(0, |run| run.confirmed)
    }

    pub fn renew_lease(&mut self) -> Result<()> {
        self.ask(&Script::new("renew the lease", "")).map(drop)
    }

    /// A host that belongs to no cluster is left with no trace of it.
    pub fn free_lease(&mut self) -> Result<()> {
        let Some(Tenure { root, generation, .. }) = &self.tenure else { return Ok(()) };
        let mut script = Script::new("give the lease back", FUNCTIONS);
        self.ask(script.call("free_lease", [root, &generation.to_string()]))?;
        self.tenure = None;
        Ok(())
    }
}
