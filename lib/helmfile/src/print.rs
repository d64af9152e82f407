//! What `build`, `list`, `print-env` and `write-values` give for one state. None of them needs helm.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_layers::{Kind, clean, join};
use caulk_template::Value;
use caulk_yaml::{Mapping, Node, emit_as_helmfile};
use serde::Serialize;

use crate::model::Field;
use crate::run::{Needs, Waves, waves};
use crate::state::named;
use crate::{Release, Spec, State, is_local_chart};

const VALUES_PATH: &str = "{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}/{{ .Release.Name }}.yaml";

/// The keys that `build` adds to a state. They have no effect when its output is loaded.
pub(crate) const BUILT_KEYS: [&str; 2] = ["filepath", "renderedvalues"];

/// A row of `list`.
#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub namespace: String,
    pub enabled: bool,
    pub installed: bool,
    pub labels: String,
    pub chart: String,
    pub version: String,
}

impl State {
    /// The state as one YAML document, and whether it has any release.
    pub fn build(&self, embeds_values: bool) -> Result<(String, bool), Diagnostic> {
        let mut releases = self.shown_and_locked()?;
        for release in &mut releases {
            if self.is_enabled(release)? && release.is_installed() {
                self.fill_chart_path(release);
            }
            if embeds_values {
                (release.values, release.secrets) = (
                    self.embedded(release, &release.values)?,
                    self.embedded(release, &release.secrets)?,
                );
            }
        }
        let has_releases = !releases.is_empty();
        Ok((self.document(releases), has_releases))
    }

    /// The state with these releases in place of its own.
    pub(crate) fn document(&self, releases: Vec<Release>) -> String {
        let spec = Spec { releases, ..self.spec.clone() }.to_node();
        let fields =
            spec.as_mapping().into_iter().flatten().map(|(key, value)| (key, value.clone()));
        let [path_key, values_key] = BUILT_KEYS;
        let first = [(path_key, Node::string(&self.file))].into_iter();
        let document =
            Node::mapping(first.chain(fields).chain([(values_key, named(&self.values))]));
        let text = emit_as_helmfile(&document.in_order());
        format!("---\n#  Source: {}\n\n{text}", self.source())
    }

    /// helmfile puts its working folder even before a path that is absolute.
    fn source(&self) -> String {
        join(&self.working_folder, self.file.trim_start_matches('/')).display().to_string()
    }

    /// The environment with its merged values, secrets included.
    pub fn environment_as_yaml(&self) -> String {
        emit_as_helmfile(&self.environment_report())
    }

    /// Like [`Self::environment_as_yaml`], with Go's order of keys and form of numbers.
    pub fn environment_as_json(&self) -> Result<serde_json::Value, Diagnostic> {
        let json = Value::from_node_with_times(&self.environment_report()).to_json();
        json.and_then(|json| serde_json::from_str(&json).ok()).ok_or_else(|| {
            Diagnostic::error(format!("the values of {} cannot be written as JSON", self.file))
                .help("give --output yaml")
        })
    }

    fn environment_report(&self) -> Node {
        let context = Some(&self.environment.kube_context).filter(|it| !it.is_empty());
        let fields = [
            ("filePath", Node::string(self.source())),
            ("name", Node::string(&self.environment.name)),
            ("values", named(&self.values)),
        ];
        Node::mapping(fields.into_iter().chain(context.map(|it| ("kubeContext", Node::string(it)))))
    }

    /// The releases that `list` shows and all that they need, in the waves in which they go.
    pub fn shown_waves(&self) -> Result<Waves, Diagnostic> {
        let shown: Vec<Release> = self.shown()?.into_iter().cloned().collect();
        waves(&self.spec.releases, &shown, Needs::Include)
    }

    pub fn list(&self) -> Result<Vec<Listed>, Diagnostic> {
        let row = |release: Release| {
            let labels = release.labels.iter().map(|(label, value)| format!("{label}:{value}"));
            Ok(Listed {
                enabled: self.is_enabled(&release)?,
                installed: release.is_installed(),
                labels: labels.collect::<Vec<_>>().join(",").trim_matches(',').to_owned(),
                name: release.name,
                namespace: release.namespace,
                chart: release.chart,
                version: release.version,
            })
        };
        self.shown_and_locked()?.into_iter().map(row).collect()
    }

    /// A release's values and secrets, and then the files in `more`, as one YAML document.
    pub fn merged_values(&self, release: &Release, more: &[String]) -> Result<String, Diagnostic> {
        let layers = self.helmfile.layers();
        let mut merged = Node::from(Mapping::default());
        for values in self.value_trees(release)? {
            caulk_yaml::merge(&mut merged, &values);
        }
        for path in more {
            let source = layers.read(&join(&self.working_folder, path))?;
            caulk_yaml::merge(&mut merged, &layers.parse_values(&source)?);
        }
        Ok(emit_as_helmfile(&named(&merged)))
    }

    /// Where `write-values` puts a release's file. The path is absolute.
    pub fn values_path(&self, release: &Release, template: &str) -> Result<PathBuf, Diagnostic> {
        let template = if template.is_empty() { VALUES_PATH } else { template };
        Ok(join(&self.working_folder, self.render(template, &[], Some(release))?))
    }

    fn shown_and_locked(&self) -> Result<Vec<Release>, Diagnostic> {
        let mut releases: Vec<Release> = self.shown()?.into_iter().cloned().collect();
        self.locked(&mut releases)?;
        Ok(releases)
    }

    /// Sets `chartPath` where helm would be given another chart than the one written, unless that
    /// is a temporary folder.
    fn fill_chart_path(&self, release: &mut Release) {
        let outside = self.helmfile.layers().outside();
        let path = join(&self.folder, &release.chart);
        let edits =
            [&release.json_patches, &release.strategic_merge_patches, &release.transformers];
        let is_rebuilt = edits.iter().any(|edits| !edits.is_empty())
            || !release.dependencies.is_empty()
            || !release.force_namespace.is_empty();
        let given = if is_rebuilt {
            return;
        } else if !self.spec.chart.is_empty() {
            self.spec.chart.clone()
        } else if is_local_chart(&release.chart)
            && !release.chart.starts_with('/')
            && outside.kind(&path.join("Chart.yaml")) == Some(Kind::File)
        {
            let shown =
                if Path::new(&self.file).is_absolute() { path } else { clean(&release.chart) };
            shown.display().to_string()
        } else {
            return;
        };
        if given != release.chart {
            release.chart_path = given;
        }
    }
}
