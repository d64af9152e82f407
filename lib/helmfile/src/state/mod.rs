//! One loaded state file, and which of its releases a command is about.

mod data;
mod lock;
mod set;
mod values;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, did_you_mean};
use caulk_layers::{Environment, Layers};
use caulk_template::Value;
use caulk_yaml::{Mapping, Node, Scalar, Version};

pub use self::lock::is_local_chart;
pub(crate) use self::values::named;
use crate::selector::Selector;
use crate::{Helmfile, Release, Spec};

/// The folders of a state file. helmfile changes into the folder of a single file, and stays in its
/// working directory for a folder of files.
#[derive(Clone)]
pub(crate) struct Location {
    pub(crate) file: String,
    pub(crate) path: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) working_folder: PathBuf,
}

impl Location {
    pub(crate) fn of(
        path: PathBuf,
        is_alone: bool,
        working_folder: &Path,
        layers: &Layers,
    ) -> Self {
        let folder = path.parent().unwrap_or(&path).to_owned();
        if !is_alone {
            let file = path.to_string_lossy().into_owned();
            return Self { file, path, folder, working_folder: working_folder.to_owned() };
        }
        let folder = layers.outside().real_path(&folder);
        let name = path.file_name().unwrap_or_default();
        let file = name.to_string_lossy().into_owned();
        Self { file, path: folder.join(name), working_folder: folder.clone(), folder }
    }

    pub(crate) fn has_absolute_paths(&self) -> bool {
        Path::new(&self.file).is_absolute()
    }
}

/// One loaded state file. Threads can share it.
pub struct State {
    pub helmfile: Helmfile,
    /// The file's name, as `build` prints it.
    pub file: String,
    /// The file's absolute path.
    pub path: PathBuf,
    /// The file's absolute folder. Charts, values and hooks are relative to it.
    pub folder: PathBuf,
    /// The absolute folder that paths on the command line are relative to, as in helmfile.
    pub working_folder: PathBuf,
    /// Merged and rendered, with the command line's overrides, and `needs` as whole ids.
    pub spec: Spec,
    pub environment: Environment,
    /// The environment's values as one mapping.
    pub values: Node,
    selectors: Vec<Selector>,
    /// `.Environment` and `.Values`, which all of its templates share.
    shared: (Value, Value),
}

impl State {
    pub(crate) fn new(
        helmfile: Helmfile,
        Location { file, path, folder, working_folder }: Location,
        spec: Spec,
        environment: Environment,
        selectors: &[Selector],
    ) -> Self {
        let values = environment.merged();
        let selectors = selectors.to_vec();
        let shared = (environment.to_value(), Value::from_node_with_times(&values));
        Self {
            helmfile,
            file,
            path,
            folder,
            working_folder,
            spec,
            environment,
            values,
            selectors,
            shared,
        }
    }

    /// Returns all releases, selected or not.
    pub fn releases(&self) -> Vec<Release> {
        self.spec.releases.clone()
    }

    /// Returns the releases that match the selectors and whose conditions hold, installed or not.
    pub fn selected(&self) -> Result<Vec<Release>, Diagnostic> {
        Ok(self.filtered(true)?.into_iter().cloned().collect())
    }

    /// Returns the releases that `build` and `list` show. With no selector, conditions hide none.
    pub(crate) fn shown(&self) -> Result<Vec<&Release>, Diagnostic> {
        self.filtered(!self.selectors.is_empty())
    }

    fn filtered(&self, by_condition: bool) -> Result<Vec<&Release>, Diagnostic> {
        let mut matching = Vec::new();
        let mut by_id = HashMap::new();
        for release in &self.spec.releases {
            let matches = |selector: &Selector| selector.matches(&release.labels);
            let is_chosen = self.selectors.is_empty() || self.selectors.iter().any(matches);
            if (by_condition && !self.is_enabled(release)?) || !is_chosen {
                continue;
            }
            if let Some(first) = by_id.insert(release.id(), release) {
                return Err(Diagnostic::error(format!(
                    "there are two releases `{}`",
                    release.id()
                ))
                .label(release.place_of("name"), "the second")
                .label(first.place_of("name"), "the first")
                .help("give one of them another name, namespace or kubeContext"));
            }
            matching.push(release);
        }
        Ok(matching)
    }

    /// Whether its `condition`, if it has one, is `true` or names a value that is.
    pub fn is_enabled(&self, release: &Release) -> Result<bool, Diagnostic> {
        let condition = &release.condition;
        let fault = |message: String| Diagnostic::error(message).at(release.place_of("condition"));
        let mut keys = condition.split('.');
        match keys.next_back() {
            _ if condition.is_empty() || condition.eq_ignore_ascii_case("true") => return Ok(true),
            _ if condition.eq_ignore_ascii_case("false") => return Ok(false),
            Some("enabled") => {}
            _ => {
                return Err(fault(format!(
                    "the condition `{condition}` does not end in `.enabled`"
                ))
                .help("name a state value, such as `web.enabled`"));
            }
        }
        let mut values = &self.values;
        for key in keys {
            let known = values.as_mapping().into_iter().flat_map(Mapping::keys);
            values =
                values.get(key).filter(|inner| inner.as_mapping().is_some()).ok_or_else(|| {
                    fault(format!(
                        "the state values have no mapping `{key}`, which `{condition}` needs"
                    ))
                    .help(did_you_mean(key, known.filter(|name| *name != key)))
                })?;
        }
        Ok(values.get("enabled").and_then(|it| it.scalar(Version::V1_2))
            == Some(Scalar::Bool(true)))
    }

    /// Where the file or folder at a remote address can be read.
    pub fn fetch(&self, address: &str) -> Result<PathBuf, Diagnostic> {
        Ok(self.helmfile.layers().fetch(address)?)
    }
}
