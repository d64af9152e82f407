//! The subcharts that a chart lists and does not hold. helm installs no such chart.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Limits};
use caulk_fetch::Url;
use caulk_helm::{Call, Helm};
use caulk_oci::files::NodeKind;
use caulk_yaml::Node;

use super::charts::{self, Chart};
use super::files::{self, SearchFiles, under};
use crate::build::builder::Inputs;
use crate::build::content::Node as File;
use crate::build::copy;
use crate::build::helmfiles::{files_below, on_disk};
use crate::build::stage::Stage;

pub(super) const HELP: &str = "run `helm dependency build` in the chart's folder, and build again";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Dependency {
    pub(super) name: String,
    version: String,
    repository: String,
}

/// Gives each chart that was `copied` the dependencies that it lacks. One that cannot be had is
/// only a warning, since no Clusterfile may ever launch that chart.
pub(in crate::build) fn fetch(
    stage: &mut Stage,
    copied: &mut SearchFiles,
    inputs: Inputs<'_>,
) -> Result<(), Diagnostic> {
    let mut added = Vec::new();
    for chart in charts::find(copied) {
        for dependency in chart.missing_dependencies(inputs.transaction.blobs().limits()) {
            match dependency.pull(inputs) {
                Ok((name, file)) => added.push((format!("{}/charts/{name}", chart.root()), file)),
                Err(cause) => {
                    let lack = format!("{} lacks its dependency {}", chart.root(), dependency.name);
                    inputs.usage.warn(cause.into_warning().context(lack).help(HELP), None);
                }
            }
        }
    }
    let mut layer = Vec::new();
    for (path, file) in added {
        if let NodeKind::File(content) = &file.kind {
            copied.insert(path.clone(), content.clone());
        }
        layer.push((path.parse()?, file));
    }
    copy::add_layer(stage, layer)
}

impl Chart<'_> {
    /// helm wants them all, even those that are switched off. This needs no helm.
    pub(super) fn missing_dependencies(&self, limits: &Limits) -> BTreeSet<Dependency> {
        let read = |path: &str| {
            let source = files::read(path, self.files.get(path)?, limits).ok()?;
            charts::parse(&source, limits).ok()
        };
        let listed_in = |names: [&str; 2]| {
            let documents = names.iter().filter_map(|it| read(&format!("{}/{it}", self.root())));
            Vec::from_iter(documents.flat_map(|document| Dependency::all_in(&document)))
        };
        let mut missing = listed_in(["Chart.yaml", "requirements.yaml"]);
        let names: Vec<String> = missing.iter().map(|it| it.name.clone()).collect();
        let folder = format!("{}/charts/", self.root());
        for (path, _) in under(self.files, &folder) {
            let held = match path[folder.len()..].split_once('/') {
                Some((_, "Chart.yaml")) => read(path).map(|it| field(&it, "name")),
                None if path.ends_with(".tgz") && !path[folder.len()..].starts_with(['.', '_']) => {
                    let file = &path[folder.len()..];
                    let named = names.iter().filter(|name| is_packed_as(name, file));
                    // Only helm can tell which chart is in a file of another name.
                    let Some(name) = named.max() else { return BTreeSet::new() };
                    Some(name.clone())
                }
                _ => None,
            };
            missing.retain(|dependency| Some(&dependency.name) != held.as_ref());
        }
        let locked = listed_in(["Chart.lock", "requirements.lock"]);
        for dependency in missing.iter_mut().filter(|it| is_range(&it.version)) {
            if let Some(exact) = locked.iter().find(|it| it.name == dependency.name) {
                dependency.version.clone_from(&exact.version);
            }
        }
        missing.into_iter().collect()
    }
}

impl Dependency {
    fn all_in(document: &Node) -> Vec<Self> {
        let items = document.get("dependencies").and_then(Node::as_sequence).unwrap_or_default();
        let read = |item| Self {
            name: field(item, "name"),
            version: field(item, "version"),
            repository: field(item, "repository"),
        };
        items.iter().map(read).collect()
    }

    /// Downloads the packed chart with helm, and gives it with its file's name.
    fn pull(&self, inputs: Inputs<'_>) -> Result<(String, File), Diagnostic> {
        let Self { name, version, repository } = self;
        let repository = repository.trim_end_matches('/');
        let url = repository.replacen("oci://", "https://", 1).parse::<Url>();
        if inputs.remote.registries.http.offline && !url.is_ok_and(|url| url.is_loopback()) {
            return Err(Diagnostic::error("CAULK_OFFLINE is set"));
        }
        let alias = repository.strip_prefix('@').or_else(|| repository.strip_prefix("alias:"));
        let (flag, chart) = match alias {
            Some(alias) => (None, format!("{alias}/{name}")),
            None if repository.starts_with("oci://") => (None, format!("{repository}/{name}")),
            None if Url::is_meant(repository) => {
                (Some(format!("--repo={repository}")), name.clone())
            }
            None => return Err(Diagnostic::error("it is in no repository")),
        };
        let folder = inputs.transaction.scratch_path();
        fs_err::create_dir(&folder).map_err(Diagnostic::from_io)?;
        let call = Call::new(["pull", &format!("--version={version}")]).args(flag);
        Helm::default().run(&call.args(["--", &chart]).folder(&folder))?;
        let path = files_below(&folder).map_err(Diagnostic::from_io)?.pop();
        let path = path.ok_or_else(|| Diagnostic::error("helm has downloaded nothing"))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, on_disk(path).map_err(Diagnostic::from_io)?))
    }
}

fn field(mapping: &Node, key: &str) -> String {
    mapping.get(key).and_then(Node::as_str).unwrap_or_default().to_owned()
}

/// Whether `file` is what `helm package` calls a version of the chart `name`.
fn is_packed_as(name: &str, file: &str) -> bool {
    let version = file.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    version.is_some_and(|it| it.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
}

fn is_range(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    numbers.split('.').filter(|part| part.parse::<u64>().is_ok()).count() != 3
}
