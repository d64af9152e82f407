//! A helmfile as an application of an image.
//!
//! When the image is built, [`collect`] puts all that it needs from elsewhere beside it. When it is
//! launched, [`launch`] turns its files into commands for a host, and does no I/O. In both, its
//! templates see the app's folder and the app's env, and nothing else of the machine.

mod collect;
mod environments;
mod launch;
mod sandbox;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_layers::{Kind, join};
use serde::{Deserialize, Serialize};

pub use self::collect::{Collection, collect};
pub use self::launch::{Action, Launched, ROOT, launch};
use super::chart::{CHART_FILE, local_chart};
use super::{Input, Result, inputs};
use crate::{Release, State};

/// The subfolder of the app in which caulk stores fetched charts and files.
pub const OWN_FOLDER: &str = ".caulk";
/// How the error ends for a chart or a file that was not collected.
pub const NOT_CARRIED: &str = "is not in the image";
const INDEX: &str = ".caulk/helmfile.json";

/// Whether a file of this path makes its folder a helmfile's.
pub fn is_helmfile(path: &str) -> bool {
    ["helmfile.yaml", "helmfile.yaml.gotmpl"].contains(&path) || path.starts_with("helmfile.d/")
}

/// Maps each chart and remote file to its copy in the image, relative to the app's folder.
#[derive(Default, Serialize, Deserialize)]
struct Index {
    version: u32,
    /// By [`Chart::Named`].
    charts: BTreeMap<String, PathBuf>,
    /// By the digest of an address, which may hold a password.
    remotes: BTreeMap<String, PathBuf>,
}

enum Chart {
    /// A chart at this absolute path.
    Local(PathBuf),
    /// Its address, and the version as the helmfile or its lock file has it.
    Named(String),
}

fn chart_of(state: &State, release: &mut Release) -> Result<Chart> {
    if !state.spec.chart.is_empty() {
        release.chart.clone_from(&state.spec.chart);
    }
    state.locked(std::slice::from_mut(release))?;
    let Some(local) = local_chart(state, release)? else {
        let address = match state.spec.repository_of(&release.chart) {
            Some((repository, name)) => format!("{}/{name}", repository.url.trim_end_matches('/')),
            None => release.chart.clone(),
        };
        let address = caulk_layers::without_login(&address);
        return Ok(Chart::Named(format!("{address} {}", release.version).trim_end().to_owned()));
    };
    let path = join(&state.folder, local.path);
    let outside = state.helmfile.layers().outside();
    if [path.join(CHART_FILE), path.clone()].iter().all(|it| outside.kind(it) != Some(Kind::File)) {
        return Err(Diagnostic::error("a launch makes no chart of manifests or a kustomization")
            .at(release.place_of("chart"))
            .help("give the folder a Chart.yaml, or make it an app of its own"));
    }
    Ok(Chart::Local(path))
}

/// Makes `path` relative to the app's folder, in a form that no program takes for an option.
fn inside(root: &Path, path: &Path) -> Result<String> {
    let relative = path.strip_prefix(root).map_err(|_| {
        Diagnostic::error(format!("{} is outside the app's folder", path.display()))
    })?;
    Ok(format!("./{}", relative.display()))
}

/// A release's `--values` and `--set` flags, for a helm that runs in the app's folder.
///
/// `write` is given each file's text and whether it is a secret, and says where it is.
fn input_words(
    state: &State,
    release: &Release,
    write: &mut dyn FnMut(String, bool) -> Result<String>,
) -> Result<Vec<String>> {
    let root = &state.helmfile.options().folder;
    for set in release.set.iter().filter(|set| set.value.is_empty() && !set.file.is_empty()) {
        let path = join(&state.folder, &set.file);
        if state.helmfile.layers().outside().kind(&path) != Some(Kind::File) {
            let absent = format!("the app's folder has no file {}", set.file);
            return Err(Diagnostic::error(absent).at(set.written.span()));
        }
    }
    let mut words = Vec::new();
    for input in inputs(state, release)? {
        let (flag, value) = match input {
            Input::Values(text) => ("--values", write(text, false)?),
            Input::Set(flag @ "--set-file", setting) => {
                (flag, setting.replacen(&format!("={}/", root.display()), "=./", 1))
            }
            Input::Set(flag, setting) => (flag, setting),
            Input::Secret(name, text) => ("--set-file", format!("{name}={}", write(text, true)?)),
        };
        words.extend([flag.to_owned(), value]);
    }
    Ok(words)
}
