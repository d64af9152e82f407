//! Makes each release's chart ready for helm.

mod dependencies;
mod download;
mod files;
mod generate;
mod kustomize;
mod namespace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_layers::{clean, is_remote, join};

pub(super) use self::files::{copy_folder, list as list_files, read_yaml};
use super::arguments::first;
use super::hooks::Event;
use super::job::{Job, about};
use super::{Result, Waves};
use crate::{Release, State};

pub(super) const CHART_FILE: &str = "Chart.yaml";

/// How much of the charts a command needs on this machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Charts {
    /// The command needs only the names of releases.
    Unused,
    /// helm may fetch a repository's chart by itself.
    Named,
    Downloaded,
    /// Charts are downloaded, but not patched.
    Original,
}

/// A chart on this machine.
pub(super) struct Local {
    /// Absolute, or from the state's folder.
    pub(super) path: PathBuf,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The user's folder, into which helm may fetch dependencies.
    Own,
    /// A folder in the cache of remote files, which must stay as it came.
    Cached,
    /// It holds all of its dependencies.
    Complete,
}

impl Job<'_> {
    /// Runs `prepare` hooks, and sets the `chart_path` of each release that is to be installed.
    pub(super) fn prepare(&self, waves: &mut Waves, charts: Charts) -> Result<()> {
        let wanted: Vec<Release> =
            waves.iter().flatten().filter(|it| it.is_installed()).cloned().collect();
        let found = self.each(&wanted, self.local_concurrency(), &|release| {
            self.hooks.trigger(Event::new("prepare", self.command), Some(release))?;
            match charts {
                Charts::Unused => Ok(None),
                Charts::Original => self.chart(&generate::without_changes(release), true),
                _ => self.chart(release, charts == Charts::Downloaded),
            }
        })?;
        let mut built = HashSet::new();
        for (release, local) in waves.iter_mut().flatten().filter(|it| it.is_installed()).zip(found)
        {
            let Some(Local { path, origin }) = local else { continue };
            if origin == Origin::Own
                && !self.skips_dependencies(release)
                && built.insert(path.clone())
            {
                self.fetch_dependencies(release, &path, "build")
                    .map_err(|it| about(release, it))?;
            }
            release.chart_path = path.display().to_string();
        }
        Ok(())
    }

    fn chart(&self, release: &Release, downloads: bool) -> Result<Option<Local>> {
        let is_changed = generate::changes_chart(release);
        let Local { path, origin } = match local_chart(self.state, release)? {
            Some(local) => local,
            None if !downloads && !is_changed && !self.arguments(release).is_oci() => {
                return Ok(None);
            }
            None => Local { path: self.download(release)?, origin: Origin::Complete },
        };
        let whole = self.state.folder.join(&path);
        let origin = if whole.is_file() { Origin::Complete } else { origin };
        let is_bare = whole.is_dir() && !whole.join(CHART_FILE).is_file();
        Ok(Some(if is_changed || is_bare || origin == Origin::Cached {
            Local { path: self.generate(release, &whole, origin)?, origin: Origin::Complete }
        } else {
            Local { path, origin }
        }))
    }
}

/// Finds the release's chart on this machine. Returns `None` if helm must fetch it.
pub(super) fn local_chart(state: &State, release: &Release) -> Result<Option<Local>> {
    let chart = first([&release.chart, &release.directory]);
    let folder = &state.folder;
    let whole = join(&state.folder, chart);
    let fault = |what: String| Err(Diagnostic::error(what).at(release.place_of("chart")));
    if chart.is_empty() {
        fault("it has no chart".to_owned())
    } else if state.helmfile.layers().outside().kind(&whole).is_some() {
        let path = if *folder == state.working_folder { clean(Path::new(chart)) } else { whole };
        Ok(Some(Local { path, origin: Origin::Own }))
    } else if release.force_go_getter || (is_remote(chart) && !helm_can_fetch(chart)) {
        Ok(Some(Local { path: state.fetch(chart)?, origin: Origin::Cached }))
    } else if ["./", "../", "/"].iter().any(|start| chart.starts_with(start)) {
        fault(format!("there is no chart at {}", whole.display()))
    } else {
        Ok(None)
    }
}

/// Whether helm reads such an address by itself.
fn helm_can_fetch(address: &str) -> bool {
    let is_web = address.starts_with("https://") || address.starts_with("http://");
    let path = address.split('?').next().unwrap_or_default();
    address.starts_with("oci://") || (is_web && path.ends_with(".tgz"))
}
