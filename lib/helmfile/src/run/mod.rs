//! The commands that drive helm.
//!
//! What is decided is pure: [`waves`] orders releases by their `needs`, and [`Arguments`] says what
//! helm is told of each. A [`Runner`] does the rest: hooks, repositories, charts, and helm itself.

pub mod app;
mod arguments;
mod chart;
mod commands;
mod diff;
mod flags;
mod hooks;
mod inputs;
mod job;
mod needs;
mod repositories;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use caulk_base::Diagnostic;
use caulk_helm::Helm;

pub use self::arguments::Arguments;
pub use self::flags::{
    Command, DiffFlags, DiffFormat, Flags, Needs, Output, RenderFlags, TemplateFlags,
    UninstallFlags, UpgradeFlags,
};
pub use self::hooks::{Event, Hooks};
pub use self::inputs::{Input, inputs};
use self::job::Job;
pub use self::needs::{Waves, waves};
use crate::{Helmfile, Matched, Order, Release, State};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Where a run shows its output and asks its questions.
pub trait Console: Sync {
    /// Prints the command's data, such as manifests.
    fn print(&self, data: &str) -> Result<()>;
    /// A diff, whose lines start with `+`, `-` or a space.
    fn print_diff(&self, diff: &str) -> Result<()>;
    fn say(&self, progress: &str);
    fn confirm(&self, question: &str) -> bool;
    /// Whether the user has asked for the run to stop.
    fn is_interrupted(&self) -> bool {
        false
    }
}

pub struct Outcome {
    pub matched: Matched,
    /// Whether a release differed, or was changed.
    pub changed: bool,
}

/// A release whose chart needs nothing more from any repository.
pub struct Collected<'a> {
    pub state: &'a State,
    pub release: &'a Release,
    /// A folder that lasts only for this call. A release with `installed: false` has none.
    pub chart: Option<&'a Path>,
    /// The rendered manifests, with CRDs and hooks.
    pub manifests: &'a str,
}

pub struct Runner<'a> {
    helmfile: &'a Helmfile,
    flags: &'a Flags,
    console: &'a dyn Console,
    /// Each helm program that has told its version.
    helms: Mutex<HashMap<String, Helm>>,
    /// The names and addresses of the repositories that helm has been given.
    repositories: Mutex<HashSet<(String, String)>>,
}

impl<'a> Runner<'a> {
    pub fn new(helmfile: &'a Helmfile, flags: &'a Flags, console: &'a dyn Console) -> Self {
        Self { helmfile, flags, console, helms: Mutex::default(), repositories: Mutex::default() }
    }

    pub fn run(&self, command: &Command) -> Result<Outcome> {
        let order = if matches!(command, Command::Destroy { .. }) {
            Order::Reverse
        } else {
            Order::Forward
        };
        let mut results = commands::RunResults::default();
        let matched =
            self.each_state(order, command.name(), &mut |job| job.run(command, &mut results))?;
        results.failures.map_or(Ok(Outcome { matched, changed: results.changed }), Err)
    }

    /// Gives each selected release in the order of installing, and touches no cluster.
    pub fn collect(&self, take: &mut dyn FnMut(Collected<'_>) -> Result<()>) -> Result<Matched> {
        self.each_state(Order::Forward, "template", &mut |job| job.collect(take))
    }

    fn each_state(
        &self,
        order: Order,
        command: &'static str,
        act: &mut dyn FnMut(&Job<'_>) -> Result<bool>,
    ) -> Result<Matched> {
        let visited =
            self.helmfile.visit(order, &mut |state| act(&Job::new(self, state, command)?));
        visited.map_err(|error| self.helmfile.secrets().mask().diagnostic(error))
    }
}

/// Ignores a poisoned lock, since a thread that panicked has already ended the run.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
