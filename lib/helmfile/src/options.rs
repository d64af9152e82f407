//! What helmfile's global flags and `HELMFILE_*` variables say.

use std::path::PathBuf;
use std::sync::Arc;

use caulk_base::{Limits, Source};

/// An empty string is a setting that was not given, as in helmfile.
#[derive(Clone, Default)]
pub struct Options {
    /// The absolute folder that relative paths start from.
    pub folder: PathBuf,
    /// A file, a folder or a remote address. Empty for the usual names.
    pub file: String,
    /// The text of the file, when that is `-`.
    pub input: Option<Arc<Source>>,
    pub environment: String,
    pub namespace: String,
    pub chart: String,
    pub kube_context: String,
    pub kubeconfig: String,
    pub helm_binary: String,
    pub kustomize_binary: String,
    pub selectors: Vec<String>,
    pub state_values_files: Vec<String>,
    pub state_values_set: Vec<String>,
    pub state_values_set_string: Vec<String>,
    pub skip_deps: bool,
    pub skip_refresh: bool,
    pub disable_force_update: bool,
    pub oci_plain_http: bool,
    /// How often adding a repository, or logging in to a registry, is tried again.
    pub repository_retries: Option<u32>,
    pub live_output: bool,
    pub strip_args_values: bool,
    pub interactive: bool,
    pub debug: bool,
    pub color: bool,
    /// The environment variables that templates and commands see.
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    pub http: caulk_fetch::Options,
    /// Without a cache, remote files last only for this run.
    pub cache: Option<Arc<caulk_fetch::Cache>>,
}

impl Options {
    /// An environment variable, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = self.env.iter().rfind(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    /// Whether an environment variable is true, as Go reads a boolean.
    pub fn switch(&self, name: &str) -> Option<bool> {
        match self.variable(name)? {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
            _ => None,
        }
    }

    /// Fills in what the flags left out from the `HELMFILE_*` variables.
    pub(crate) fn completed(mut self) -> Self {
        let given = self.clone();
        for (setting, name) in [
            (&mut self.file, "HELMFILE_FILE_PATH"),
            (&mut self.environment, "HELMFILE_ENVIRONMENT"),
            (&mut self.namespace, "HELMFILE_NAMESPACE"),
            (&mut self.kube_context, "HELMFILE_KUBE_CONTEXT"),
            (&mut self.helm_binary, "HELMFILE_HELM_BINARY"),
            (&mut self.kustomize_binary, "HELMFILE_KUSTOMIZE_BINARY"),
        ] {
            if setting.is_empty() {
                *setting = given.variable(name).unwrap_or_default().to_owned();
            }
        }
        if self.environment.is_empty() {
            self.environment = caulk_layers::DEFAULT_ENVIRONMENT.to_owned();
        }
        let retries = || given.variable("HELMFILE_REPO_RETRIES")?.parse().ok();
        self.repository_retries = self.repository_retries.or_else(retries);
        self.interactive |= given.switch("HELMFILE_INTERACTIVE") == Some(true);
        self
    }
}
