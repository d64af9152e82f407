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

/// A lease as it was found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// 0 if it was never taken.
    pub generation: u64,
    /// `None` once it is given back.
    pub holder: Option<Holder>,
    /// The latest run that has changed the host.
    pub run: Option<String>,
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
    pub run: Option<String>,
}

impl Tenure {
    pub(crate) fn guard(&self) -> String {
        let folder = format!("{}/lease", self.root);
        let run = self.run.as_deref().unwrap_or_default();
        let words = [&folder, &self.generation.to_string(), &self.holder, run].map(quote);
        format!("{GUARD}hold_lease {}\n", words.join(" "))
    }
}

impl Host {
    /// Fails as [`Fenced`](crate::ErrorKind::Fenced) if that generation or a later one is out.
    /// Returns the id of the holder before.
    pub fn take_lease(&mut self, tenure: Tenure, name: &str) -> Result<Option<String>> {
        let generation = tenure.generation.to_string();
        let mut script = Script::new("take the lease", FUNCTIONS);
        script.call("take_lease", [absolute(&tenure.root)?, &generation, &tenure.holder, name]);
        self.tenure = None;
        let before = self.run(&script, &mut |_, _| ())?;
        self.tenure = Some(tenure);
        Ok(Some(before).filter(|id| !id.is_empty()))
    }

    /// For another connection to the host, or to name the run.
    pub fn tenure(&mut self) -> &mut Option<Tenure> {
        &mut self.tenure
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
