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

pub(super) use self::files::{copy_folder, read_yaml};
use super::hooks::Event;
use super::job::{Job, about};
use super::{Result, Waves, io_failure};
use crate::Release;

pub(super) const CHART_FILE: &str = "Chart.yaml";

/// How much of the charts a command needs on this machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Charts {
    /// It only names releases.
    Unused,
    /// helm may fetch a repository's chart by itself.
    Named,
    Downloaded,
    /// Downloaded, and not patched.
    Original,
}

/// A chart on this machine.
struct Local {
    /// Absolute, or from the state's folder.
    path: PathBuf,
    /// Whether its dependencies may be yet to fetch. Those of a packaged chart are inside it.
    is_source: bool,
}

impl Job<'_> {
    /// Runs `prepare` hooks, and sets the `chart_path` of each release that is to be installed.
    pub(super) fn prepare(&self, waves: &mut Waves, charts: Charts) -> Result<()> {
        let wanted: Vec<Release> =
            waves.iter().flatten().filter(|it| it.is_installed()).cloned().collect();
        let found = self.each(&wanted, self.few_at_once(), &|release| {
            self.trigger(Event::new("prepare", self.command), Some(release))?;
            if charts == Charts::Unused { Ok(None) } else { self.chart(release, charts) }
        })?;
        let mut built = HashSet::new();
        for (release, local) in waves.iter_mut().flatten().filter(|it| it.is_installed()).zip(found)
        {
            let Some(Local { path, is_source }) = local else { continue };
            if is_source && !self.skips_dependencies(release) && built.insert(path.clone()) {
                self.fetch_dependencies(release, &path, "build")
                    .map_err(|it| about(release, it))?;
            }
            release.chart_path = path.display().to_string();
        }
        Ok(())
    }

    fn chart(&self, release: &Release, charts: Charts) -> Result<Option<Local>> {
        let is_changed = generate::changes_chart(release) && charts != Charts::Original;
        let local = match self.local_chart(release)? {
            Some(local) => local,
            None if charts == Charts::Named && !is_changed && !self.arguments(release).is_oci() => {
                return Ok(None);
            }
            None => Local { path: self.download(release)?, is_source: false },
        };
        let path = self.state.folder.join(&local.path);
        let is_bare = path.is_dir() && !path.join(CHART_FILE).is_file();
        if !is_changed && !is_bare {
            return Ok(Some(local));
        }
        Ok(Some(Local { path: self.generate(release, &path, local.is_source)?, is_source: false }))
    }

    fn local_chart(&self, release: &Release) -> Result<Option<Local>> {
        let chart = super::arguments::first([&release.chart, &release.directory]);
        let fault = |what: String| Diagnostic::error(what).at(release.place_of("chart"));
        let is_package = |path: &Path| path.is_file();
        let path = if chart.is_empty() {
            return Err(fault("it has no chart".to_owned()));
        } else if self.state.folder.join(chart).exists() {
            let is_here = self.state.folder == self.state.working_folder;
            if is_here { clean(Path::new(chart)) } else { join(&self.state.folder, chart) }
        } else if release.force_go_getter || (is_remote(chart) && !is_helms(chart)) {
            // What is in the cache must stay as it came.
            let cached = self.state.fetch(chart)?;
            let copy = self.new_path("remote").join(cached.file_name().unwrap_or_default());
            if is_package(&cached) {
                cached
            } else {
                copy_folder(&cached, &copy).map(|()| copy).map_err(io_failure)?
            }
        } else if ["./", "../", "/"].iter().any(|start| chart.starts_with(start)) {
            let looked = self.state.folder.join(chart);
            return Err(fault(format!("there is no chart at {}", looked.display())));
        } else {
            return Ok(None);
        };
        Ok(Some(Local { is_source: !is_package(&self.state.folder.join(&path)), path }))
    }
}

/// Whether helm reads such an address by itself.
fn is_helms(address: &str) -> bool {
    let is_web = address.starts_with("https://") || address.starts_with("http://");
    let path = address.split('?').next().unwrap_or_default();
    address.starts_with("oci://") || (is_web && path.ends_with(".tgz"))
}
