//! The versions that `deps` chose, from the lock file.

use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_layers::join;
use serde::Deserialize;

use crate::{Release, Repository, Spec, State};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lock {
    dependencies: Vec<Locked>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Locked {
    name: String,
    version: String,
}

/// Whether `chart` can only be a path. `a/b` may be one too, if there is such a folder.
pub fn is_local_chart(chart: &str) -> bool {
    ["./", "../", "/"].iter().any(|start| chart.starts_with(start)) || !chart.contains('/')
}

impl Spec {
    /// The repository that `NAME/CHART` names, and the rest.
    pub fn repository_of<'a>(&self, chart: &'a str) -> Option<(&Repository, &'a str)> {
        let (name, rest) = chart.split_once('/').filter(|_| !is_local_chart(chart))?;
        Some((self.repositories.iter().find(|repository| repository.name == name)?, rest))
    }
}

impl State {
    pub fn lock_file(&self) -> PathBuf {
        if !self.spec.lock_file_path.is_empty() {
            return join(&self.folder, &self.spec.lock_file_path);
        }
        let name = self.file.rsplit('/').next().unwrap_or_default();
        let endings = [".gotmpl", ".yaml", ".yml"];
        let stem = endings.iter().fold(name, |name, end| name.strip_suffix(end).unwrap_or(name));
        self.folder.join(format!("{stem}.lock"))
    }

    /// Gives each release from a repository its locked version, if there is a lock file.
    pub fn locked(&self, releases: &mut [Release]) -> Result<(), Diagnostic> {
        let layers = self.helmfile.layers();
        let path = self.lock_file();
        let is_needed =
            releases.iter().any(|release| self.spec.repository_of(&release.chart).is_some());
        if !is_needed || layers.outside().kind(&path).is_none() {
            return Ok(());
        }
        let lock: Lock = caulk_yaml::from_node(&layers.parse_values(&layers.read(&path)?)?)?.value;
        for release in releases {
            let Some((_, chart)) = self.spec.repository_of(&release.chart) else { continue };
            let place = release.place_of("version");
            let wanted = if release.version.is_empty() { "*" } else { &release.version };
            let version = lock.version(chart, wanted).map_err(|error| error.at(place))?;
            release.version = version.map(str::to_owned).ok_or_else(|| {
                Diagnostic::error(format!(
                    "{} has no version {wanted} of {chart}",
                    layers.name(&path)
                ))
                .at(place)
                .help("run `deps` to bring it up to date")
            })?;
        }
        Ok(())
    }
}

impl Lock {
    fn version(&self, chart: &str, wanted: &str) -> Result<Option<&str>, Diagnostic> {
        for locked in self.dependencies.iter().filter(|locked| locked.name == chart) {
            if caulk_template::satisfies(&locked.version, wanted)? {
                return Ok(Some(&locked.version));
            }
        }
        Ok(None)
    }
}
