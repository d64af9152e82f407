//! A cluster with no hosts, for what needs neither SSH nor Kubernetes.

use std::fs;
use std::ops::Deref;

use caulk_base::{Limits, Source};
use caulk_e2e::{Caulk, Outcome, indented};
use serde_json::Value;

/// A line that leaves a copy of its working folder for [`Local::seen`].
pub(crate) const SHOW_FILES: &str = "mkdir -p ~/seen && cp -R . ~/seen";

/// Derefs to its operator.
pub(crate) struct Local(Caulk);

impl Local {
    /// With the image `shop:1`, built from these Kubefile lines and files.
    #[track_caller]
    pub(crate) fn with_image(lines: &str, files: &[(&str, &str)]) -> Self {
        let local = Self(Caulk::new());
        local.build("shop:1", &format!("FROM scratch\n{lines}"), files);
        local
    }

    /// With the image `shop:1`, whose one app `web` holds the folder `web` and shows its files.
    #[track_caller]
    pub(crate) fn with_app(files: &[(&str, &str)]) -> Self {
        Self::with_image(&format!("APP web local://web\nAPPCMDS web [\"{SHOW_FILES}\"]"), files)
    }

    /// Writes a `Clusterfile` of `shop:1`, with these further lines in its `spec`.
    pub(crate) fn clusterfile(&self, spec: &str) {
        let head = "apiVersion: caulk/v1\nkind: Cluster\nspec:\n  image: ['shop:1']\n";
        self.write("Clusterfile", head.to_owned() + &indented(spec, "  "));
    }

    #[track_caller]
    pub(crate) fn apply(&self, spec: &str) -> Outcome {
        self.clusterfile(spec);
        self.run("apply --yes")
    }

    /// Applies a whole Clusterfile.
    #[track_caller]
    pub(crate) fn apply_file(&self, text: &str, flags: &str) -> Outcome {
        self.write("Clusterfile", indented(text, ""));
        self.run(&format!("apply --yes {flags}"))
    }

    /// A file as the latest [`SHOW_FILES`] found it.
    #[track_caller]
    pub(crate) fn seen(&self, path: &str) -> String {
        fs::read_to_string(self.home().join("seen").join(path)).expect("a file that was shown")
    }

    #[track_caller]
    pub(crate) fn seen_yaml(&self, path: &str) -> Value {
        documents(&self.seen(path))
    }

    /// The words that lines have added to `~/log` since this was last asked.
    pub(crate) fn take_log(&self) -> String {
        let log = fs::read_to_string(self.home().join("log")).unwrap_or_default();
        self.write("log", "");
        log.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Deref for Local {
    type Target = Caulk;

    fn deref(&self) -> &Caulk {
        &self.0
    }
}

/// The documents of a YAML text, as an array.
#[track_caller]
pub(crate) fn documents(text: &str) -> Value {
    let nodes = caulk_yaml::parse(&Source::new("a file", text), &Limits::default()).expect("YAML");
    serde_json::to_value(nodes).expect("YAML that JSON can hold")
}
