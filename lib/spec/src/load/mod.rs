//! From the text of a Clusterfile, in any dialect, to one Spec.
//!
//! Each document is first rewritten, as a tree that keeps its places, into the `caulk/v1` form.
//! One decoder and one set of checks then serve all three dialects.

mod application;
mod checks;
mod cluster;
mod dialect;
mod documents;
mod hosts;
mod reader;
mod saved;
mod shorthand;
mod template;

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, Source};
use caulk_image::Reference;
use caulk_yaml::{Node, from_node};

use self::documents::Documents;
use crate::{Cluster, Config, Env, Plugin};

/// A file that has loaded.
#[derive(Clone, Debug)]
pub struct Clusterfile {
    pub cluster: Cluster,
    pub warnings: Diagnostics,
    /// Why the file may be shown but not applied.
    pub not_applicable: Option<Diagnostic>,
    /// In a file that sealos saved, the env that each image was run with.
    pub remembered: Vec<(Reference, Env)>,
}

/// What goes into a Clusterfile besides its own text.
#[derive(Default)]
pub struct Loader {
    pub limits: Limits,
    /// Files of values for a template, from lowest to highest.
    pub values: Vec<Arc<Source>>,
    /// Values for a template, as for helm's `--set`.
    pub set: Vec<String>,
    /// What a template's `env` function sees.
    pub process_env: Vec<(String, String)>,
    /// More documents, which are never templates.
    pub config_files: Vec<Arc<Source>>,
}

impl Loader {
    pub fn load(&self, source: &Arc<Source>) -> Result<Clusterfile, Diagnostics> {
        let mut documents = Documents::default();
        documents.read(&template::render(source, self)?, &self.limits)?;
        self.config_files.iter().try_for_each(|file| documents.read(file, &self.limits))?;
        documents.into_clusterfile(source.name())
    }
}

/// The Configs of files that stand alone, such as `--config-file`, with any warnings.
pub fn load_configs(
    files: &[Arc<Source>],
    limits: &Limits,
) -> Result<(Vec<Config>, Diagnostics), Diagnostics> {
    let mut documents = Documents::default();
    files.iter().try_for_each(|file| documents.read(file, limits))?;
    documents.into_configs()
}

/// The Plugins among an image's documents.
pub fn load_plugins(documents: &[Node]) -> Result<Vec<Plugin>, Diagnostic> {
    let is_plugin = |it: &&Node| it.get("kind").and_then(Node::as_str) == Some("Plugin");
    let decode = |document| Ok(from_node::<Plugin>(&shorthand::named_spec(document))?.value);
    documents.iter().filter(is_plugin).map(decode).collect()
}
