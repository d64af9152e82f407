//! What each command does to one state file.

mod change;
mod fetch;
mod inspect;
mod lock;
mod summary;

use caulk_base::Diagnostic;

use super::arguments::Words;
use super::chart::Charts;

use super::job::Job;
use super::{Command, Result, Waves, needs};
use crate::Release;

/// The results of the state files that have been handled so far.
#[derive(Default)]
pub(super) struct RunResults {
    pub(super) changed: bool,
    /// The last of the failures that let the run go on. Those before it have been reported.
    pub(super) failures: Option<Diagnostic>,
}

impl Job<'_> {
    /// Tells whether the state had any release to act on.
    pub(super) fn run(&self, command: &Command, results: &mut RunResults) -> Result<bool> {
        let mut with = |charts, act: &dyn Fn(&Waves) -> Result<bool>| {
            self.with_releases(charts, &mut |waves| {
                act(waves).map(|changed| results.changed |= changed)
            })
        };
        let unchanged = |()| false;
        match command {
            Command::Template(flags) => {
                with(Charts::Named, &|it| self.template(it, flags).map(unchanged))
            }
            Command::Diff => with(Charts::Named, &|waves| self.show_diff(waves)),
            Command::Apply => with(Charts::Named, &|waves| self.apply(waves)),
            Command::Sync => with(Charts::Named, &|waves| self.sync(waves)),
            Command::Destroy { skip_charts: false } => with(Charts::Unused, &|it| self.destroy(it)),
            Command::Destroy { skip_charts: true } => {
                let waves = self.select()?;
                Ok(!waves.is_empty() && self.destroy(&waves).map(|_| true)?)
            }
            Command::Status => with(Charts::Unused, &|waves| self.status(waves).map(unchanged)),
            Command::Test { timeout, logs } => {
                with(Charts::Unused, &|waves| self.test(waves, *timeout, *logs).map(unchanged))
            }
            Command::Fetch { output, write_output } => with(Charts::Original, &|waves| {
                self.fetch(waves, output, *write_output).map(unchanged)
            }),
            Command::Lint => self.with_releases(Charts::Downloaded, &mut |waves| {
                let earlier =
                    self.lint(waves).err().and_then(|error| results.failures.replace(error));
                earlier.into_iter().for_each(|error| self.report(error));
                Ok(())
            }),
            Command::Deps { skip_repos } => self.update_dependencies(*skip_repos),
            Command::Repos => {
                self.add_repositories(&Words::given([&self.flags.args])).map(|()| true)
            }
        }
    }

    /// Acts on the selected releases with their charts ready, between the state's own hooks.
    pub(super) fn with_releases(
        &self,
        charts: Charts,
        act: &mut dyn FnMut(&Waves) -> Result<()>,
    ) -> Result<bool> {
        let mut waves = self.select()?;
        // Even with no release of its own, a file may add repositories for the files after it.
        if charts != Charts::Unused {
            self.add_repositories_if_wanted(waves.iter().flatten())?;
        }
        self.hooks.around(self.command, || {
            self.prepare(&mut waves, charts)?;
            if waves.is_empty() { Ok(()) } else { act(&waves) }
        })?;
        Ok(!waves.is_empty())
    }

    fn select(&self) -> Result<Waves> {
        let selected = self.state.selected()?;
        if selected.is_empty() {
            return Ok(Vec::new());
        }
        let all = self.state.releases();
        let waves = needs::waves(&all, &selected, self.flags.needs)?;
        let mut faults = needs::on_uninstalled(&all, &waves);
        if self.flags.enforce_needs {
            self.fail_with(std::mem::take(&mut faults))?;
        }
        faults.into_iter().for_each(|fault| self.report(fault.into_warning()));

        let sizes: Vec<usize> = waves.iter().map(Vec::len).collect();
        let mut releases = waves.concat();
        let chart = &self.state.spec.chart;
        releases.iter_mut().filter(|_| !chart.is_empty()).for_each(|it| it.chart.clone_from(chart));
        self.state.locked(&mut releases)?;
        let mut releases = releases.into_iter();
        Ok(sizes.into_iter().map(|size| releases.by_ref().take(size).collect()).collect())
    }
}

/// Lists the releases that are to be installed, in order.
fn installed(waves: &Waves) -> Vec<Release> {
    waves.iter().flatten().filter(|release| release.is_installed()).cloned().collect()
}
