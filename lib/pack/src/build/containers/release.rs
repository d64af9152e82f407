//! Renders a chart with the values that its launch gives it.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use caulk_base::{Diagnostic, RelPath};
use caulk_fetch::Url;
use caulk_helm::{Call, Helm, HelmError};
use caulk_oci::Transaction;

use super::charts::Chart;
use super::files::SearchFiles;
use super::findings::Findings;
use super::{KUBE_VERSION, dependencies};
use crate::Remote;

/// The flags that set values. A post-renderer is left out, since it is the image's program.
const VALUE_FLAGS: [&str; 6] =
    ["--values", "--set", "--set-file", "--set-json", "--set-literal", "--set-string"];

/// A `helm upgrade --install`.
pub struct Release {
    pub name: String,
    pub namespace: Option<String>,
    /// The chart's path from the app's folder.
    pub chart: String,
    /// The whole command.
    pub words: Vec<String>,
}

/// An app's folder, as its launch finds it.
pub(super) struct AppFolder<'a> {
    pub(super) path: &'a RelPath,
    pub(super) files: SearchFiles,
    /// The files that differ from the image's.
    pub(super) changed: Vec<&'a RelPath>,
    pub(super) transaction: &'a Transaction,
    pub(super) remote: Remote<'a>,
}

impl Release {
    fn value_flags(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.words.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
        pairs.filter(|(flag, _)| VALUE_FLAGS.contains(flag))
    }
}

impl AppFolder<'_> {
    pub(super) fn require_dependencies(&self, release: &Release) -> Result<(), Diagnostic> {
        let root = self.path.join(&release.chart.parse()?);
        let limits = self.transaction.blobs().limits();
        let missing = Chart::at(root.as_str(), &self.files).missing_dependencies(limits);
        if missing.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(missing.into_iter().map(|it| it.name)).join(", ");
        let message =
            format!("the chart {root} cannot be installed without its dependency {names}");
        Err(Diagnostic::error(message).help(dependencies::HELP))
    }

    pub(super) fn search(
        &self,
        release: &Release,
        kube_version: Option<&str>,
        place: &str,
    ) -> Result<Findings, Diagnostic> {
        let root = self.path.join(&release.chart.parse()?);
        let chart = Chart::at(root.as_str(), &self.files);
        let limits = self.transaction.blobs().limits();
        let mut may_name_images = chart.may_name_images(limits);
        if !may_name_images && !chart.has_templates() {
            return Ok(Findings::default());
        }
        // The files may hold the Clusterfile's secrets.
        let scratch = self.transaction.scratch_path();
        DirBuilder::new().mode(0o700).create(&scratch).map_err(Diagnostic::from_io)?;
        chart.copy_into(&scratch)?;

        let version = format!("--kube-version={}", kube_version.unwrap_or(KUBE_VERSION));
        let given = |flag: &str| release.words.iter().find(|word| *word == flag);
        let mut call = Call::new(["template", &version])
            .args(release.namespace.iter().map(|it| format!("--namespace={it}")))
            .args(given("--skip-crds").is_none().then_some("--include-crds"))
            .args(["--no-hooks", "--skip-schema-validation"].into_iter().filter_map(given));
        for (number, (flag, value)) in release.value_flags().enumerate() {
            let file = format!("input-{number}");
            let path = scratch.join(&file);
            let value = match (flag, value.split_once('=')) {
                ("--values", _) => self.provide(value, &path).map(|()| file)?,
                ("--set-file", Some((key, name))) => {
                    self.provide(name, &path).map(|()| format!("{key}={file}"))?
                }
                _ => value.to_owned(),
            };
            let given = fs_err::read_to_string(&path).unwrap_or_default() + &value;
            may_name_images |= given.to_lowercase().contains("image");
            call = call.args([flag, &value]);
        }
        if !may_name_images {
            return Ok(Findings::default());
        }
        let call = call.args(["--", &release.name, &format!("./{root}")]).folder(&scratch);
        let unknown = |error: HelmError| {
            let context = format!("the container images of the release {}", release.name);
            Diagnostic::from(error).context(context + " are unknown")
        };
        let is_as_built = release.value_flags().next().is_none()
            && self.changed.iter().all(|path| path.strip_prefix(&root).is_none());
        match Helm::default().run(&call) {
            Ok(output) => Ok(Findings::in_output(&output.stdout, place)),
            // The image's build has searched what the chart gives by default.
            Err(error @ HelmError::Unusable { .. }) if is_as_built => {
                Ok(unknown(error).into_warning().context(place).into())
            }
            Err(error) => Err(unknown(error)),
        }
    }

    /// Writes what a flag names to `file`. helm is given no path of an image's choosing, which
    /// could be that of a file on this machine.
    fn provide(&self, argument: &str, file: &Path) -> Result<(), Diagnostic> {
        // helm reads the flag as a line of CSV.
        let quoted = argument.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        let name = quoted.map_or_else(|| argument.to_owned(), |it| it.replace("\"\"", "\""));
        if Url::is_meant(&name) {
            let most = self.transaction.blobs().limits().file_bytes.value as u64;
            let output = fs_err::File::create(file).map_err(Diagnostic::from_io)?;
            return self.remote.download(&name.parse()?, most, output).map(drop);
        }
        let content = self.files.get(self.path.join(&name.parse()?).as_str());
        let content =
            content.ok_or_else(|| Diagnostic::error(format!("there is no file {name}")))?;
        content.copy_to(file).map_err(Diagnostic::from_io)
    }
}
