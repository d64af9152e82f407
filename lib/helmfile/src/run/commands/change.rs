//! The commands that compare or change releases: `diff`, `apply`, `sync` and `destroy`.

use std::collections::HashSet;

use super::installed;
use super::summary::{Done, Summary};
use crate::Release;
use crate::run::hooks::Event;
use crate::run::job::{Job, about};
use crate::run::{Result, Waves};

/// The releases to change, in the order of installation. No wave is empty.
struct Changes {
    upgrades: Waves,
    removals: Waves,
}

impl Job<'_> {
    pub(super) fn show_diff(&self, waves: &Waves) -> Result<bool> {
        let changes = self.compare(waves);
        installed(waves).iter().for_each(|release| self.hooks.clean_up(release, self.command));
        let changes = changes?;
        self.say(&changes.describe());
        Ok(!changes.is_empty())
    }

    pub(super) fn apply(&self, waves: &Waves) -> Result<bool> {
        self.check_upgrades(waves)?;
        let changes = self.compare(waves)?;
        let is_agreed = self.agree(&changes, "apply");
        let applied = is_agreed.then(|| {
            let mut releases = waves.iter().rev().flatten();
            let event = Event::new("preapply", self.command);
            releases.try_for_each(|it| {
                self.hooks.trigger(event, Some(it)).map_err(|error| about(it, error))
            })?;
            self.carry_out(&changes)
        });
        self.clean_up_others(waves, &changes);
        applied.transpose().map(|applied| applied.is_some())
    }

    pub(super) fn sync(&self, waves: &Waves) -> Result<bool> {
        self.check_upgrades(waves)?;
        if self.options.interactive {
            self.compare(waves)?;
        }
        let changes = Changes {
            upgrades: only(waves, Release::is_installed),
            removals: self.unwanted(waves)?,
        };
        self.clean_up_others(waves, &changes);
        self.agree(&changes, "sync")
            .then(|| self.carry_out(&changes))
            .transpose()
            .map(|it| it.is_some())
    }

    pub(super) fn destroy(&self, waves: &Waves) -> Result<bool> {
        let changes = Changes { upgrades: Vec::new(), removals: self.present(waves)? };
        self.clean_up_others(waves, &changes);
        if !self.agree(&changes, "destroy") {
            return Ok(false);
        }
        let summary = Summary::default();
        let uninstall =
            |release: &Release| summary.note(release, || self.uninstall(release, "delete"));
        let ended =
            changes.removals.iter().rev().try_for_each(|wave| self.run_wave(wave, &uninstall));
        self.say(&summary.to_string());
        ended.map(|()| true)
    }

    /// Checks the arguments of every release before the first one is changed.
    fn check_upgrades(&self, waves: &Waves) -> Result<()> {
        self.each(&installed(waves), 1, &|release| self.arguments(release).upgrade(&[]).map(drop))
            .map(drop)
    }

    /// Prints each release's diff, in order.
    fn compare(&self, waves: &Waves) -> Result<Changes> {
        let releases = installed(waves);
        let mut changed = HashSet::new();
        let mut failures = Vec::new();
        let diffs =
            self.attempt_each(&releases, self.local_concurrency(), &|release| self.diff(release));
        for (release, diff) in releases.iter().zip(diffs) {
            match diff {
                Ok(diff) => {
                    self.runner.console.print_diff(&diff.text)?;
                    changed.extend(diff.is_changed.then(|| release.id()));
                }
                Err(failure) => failures.push(failure),
            }
        }
        self.fail_with(failures)?;
        Ok(Changes {
            upgrades: only(waves, |it| changed.contains(&it.id())),
            removals: self.unwanted(waves)?,
        })
    }

    fn unwanted(&self, waves: &Waves) -> Result<Waves> {
        self.present(&only(waves, |release| !release.is_installed()))
    }

    fn present(&self, waves: &Waves) -> Result<Waves> {
        let find = |release: &Release| Ok(self.deployed_chart(release)?.map(|_| release.id()));
        let ids: HashSet<String> = self
            .each(&waves.concat(), self.local_concurrency(), &find)?
            .into_iter()
            .flatten()
            .collect();
        Ok(only(waves, |release| ids.contains(&release.id())))
    }

    /// The chart's name and version, as `helm list` shows them, if the release is in the cluster.
    fn deployed_chart(&self, release: &Release) -> Result<Option<String>> {
        if self.options.variable("HELMFILE_USE_HELM_STATUS_TO_CHECK_RELEASE_EXISTENCE").is_some() {
            return Ok(self.deployed(release, false)?.map(|_| release.chart.clone()));
        }
        let table = self.ask(&self.call(self.arguments(release).list()))?.stdout;
        let row = table.lines().nth(1).filter(|row| !row.trim().is_empty());
        Ok(row.map(|row| row.split('\t').nth(5).unwrap_or_default().trim().to_owned()))
    }

    fn agree(&self, changes: &Changes, verb: &str) -> bool {
        if changes.is_empty() || !self.options.interactive {
            self.say(&changes.describe());
            return !changes.is_empty();
        }
        self.runner
            .console
            .confirm(&format!("{}\nDo you really want to {verb}?", changes.describe()))
    }

    fn clean_up_others(&self, waves: &Waves, changes: &Changes) {
        let touched = changes.upgrades.iter().chain(&changes.removals).flatten();
        let touched: HashSet<String> = touched.map(Release::id).collect();
        waves
            .iter()
            .flatten()
            .filter(|it| !touched.contains(&it.id()))
            .for_each(|it| self.hooks.clean_up(it, self.command));
    }

    /// Removals come first, since a new release may need the objects of the one that it replaces.
    fn carry_out(&self, changes: &Changes) -> Result<()> {
        let summary = Summary::default();
        let sync = |release: &Release| summary.note(release, || self.sync_release(release));
        let mut waves = changes.removals.iter().rev().chain(&changes.upgrades);
        let ended = waves.try_for_each(|wave| self.run_wave(wave, &sync));
        self.say(&summary.to_string());
        ended
    }

    fn run_wave(
        &self,
        wave: &[Release],
        act: &(dyn Fn(&Release) -> Result<()> + Sync),
    ) -> Result<()> {
        self.each(wave, self.cluster_concurrency(), act).map(drop)
    }

    fn sync_release(&self, release: &Release) -> Result<Done> {
        let event = |name| Event::new(name, "sync");
        let inputs = release.is_installed().then(|| self.inputs(release)).transpose()?;
        let synced =
            self.hooks.trigger(event("presync"), Some(release)).and_then(|()| match inputs {
                Some(inputs) => self.upgrade(release, &inputs),
                None => self.uninstall(release, "sync"),
            });
        let synced = self.hooks.trigger_after(event("postsync"), Some(release), synced);
        self.hooks.trigger_after(event("cleanup"), Some(release), synced)
    }

    fn upgrade(&self, release: &Release, inputs: &[String]) -> Result<Done> {
        let Release { name, chart, namespace, .. } = release;
        self.say(&format!("Upgrading release={name}, chart={chart}, namespace={namespace}"));
        let call = self.call(self.arguments(release).upgrade(inputs)?);
        match self.run_and_show(call.clone(), false) {
            Err(error)
                if release.update_strategy == "reinstallIfForbidden"
                    && error.message.contains("Forbidden: updates") =>
            {
                self.say(&format!("Reinstalling {name}, since the cluster forbids its update"));
                self.uninstall(&Release { delete_wait: Some(true), ..release.clone() }, "sync")?;
                self.run_and_show(call, false)?;
            }
            upgraded => upgraded?,
        }
        // The upgrade has succeeded, whether or not its version can be told.
        Ok(Done::Upgraded {
            chart: self.deployed_chart(release).ok().flatten().unwrap_or_default(),
        })
    }

    fn uninstall(&self, release: &Release, command: &str) -> Result<Done> {
        self.hooks.trigger(Event::new("preuninstall", command), Some(release))?;
        self.say(&format!("Deleting {}", release.name));
        self.run_and_show(self.call(self.arguments(release).uninstall()), false)?;
        self.hooks
            .trigger(Event::new("postuninstall", command), Some(release))
            .map(|()| Done::Deleted)
    }
}

impl Changes {
    fn is_empty(&self) -> bool {
        self.upgrades.is_empty() && self.removals.is_empty()
    }

    fn describe(&self) -> String {
        if self.is_empty() {
            return "No affected releases".to_owned();
        }
        let removals = self.removals.iter().rev().flatten().map(|release| (release, "DELETED"));
        let upgrades = self.upgrades.iter().flatten().map(|release| (release, "UPDATED"));
        let line = |(it, fate): (&Release, &str)| format!("\n  {} ({}) {fate}", it.name, it.chart);
        format!("Affected releases are:{}", removals.chain(upgrades).map(line).collect::<String>())
    }
}

fn only(waves: &Waves, keeps: impl Fn(&Release) -> bool) -> Waves {
    let filtered =
        waves.iter().map(|wave| wave.iter().filter(|it| keeps(it)).cloned().collect::<Vec<_>>());
    filtered.filter(|wave| !wave.is_empty()).collect()
}
