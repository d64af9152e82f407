//! What helmfile's global flags and `HELMFILE_*` variables say.

use std::path::PathBuf;

use caulk_base::Limits;

/// An empty string is a setting that was not given, as in helmfile.
#[derive(Clone, Default)]
pub struct Options {
    /// The absolute folder that relative paths start from.
    pub folder: PathBuf,
    /// A file, a folder or a remote address. Empty for the usual names.
    pub file: String,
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
    pub live_output: bool,
    pub strip_args_values: bool,
    pub interactive: bool,
    pub debug: bool,
    pub color: bool,
    /// The environment variables that templates and commands see.
    pub env: Vec<(String, String)>,
    pub limits: Limits,
}

impl Options {
    /// An environment variable, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = self.env.iter().rfind(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }
}
