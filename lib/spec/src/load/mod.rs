//! From the text of a Clusterfile, in any dialect, to one Spec.
//!
//! Each document is first rewritten, as a tree that keeps its places, into the `caulk/v1` form.
//! One decoder and one set of checks then serve all three dialects.

mod application;
mod checks;
mod cluster;
mod dialect;
mod documents;
mod explain;
pub(crate) mod field;
mod hosts;
mod layered;
mod node_checks;
mod reader;
mod saved;
mod secrets;
mod shorthand;
mod template;

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, Source};
use caulk_image::Reference;
use caulk_layers::{DEFAULT_ENVIRONMENT, Layers, Overrides, Typing, assign};
use caulk_yaml::{Node, from_node};

use self::dialect::Dialect;
use self::documents::Documents;
pub use self::explain::Explanation;
use self::explain::History;
use self::layered::{Stacker, outline};
use self::secrets::{Decoy, SecretTracer};
use crate::{Cluster, Concealed, Config, Env, Plugin};

/// A Clusterfile that has been loaded.
#[derive(Clone, Debug)]
pub struct Clusterfile {
    pub cluster: Cluster,
    pub warnings: Diagnostics,
    /// Why the file may be shown but not applied.
    pub not_applicable: Option<Diagnostic>,
    /// In a file that sealos saved, the env that each image was run with.
    pub remembered: Vec<(Reference, Env)>,
    /// The strings of the Spec that contain secrets, and must be neither shown nor stored.
    pub concealed: Concealed,
    history: History,
}

/// The inputs to loading a Clusterfile, besides its own text.
#[derive(Default)]
pub struct Loader {
    pub limits: Limits,
    /// Files of values for a template, from lowest to highest.
    pub values: Vec<Arc<Source>>,
    /// Values for a template, as for helm's `--set`.
    pub set: Vec<String>,
    /// Values for a layered file, as for helmfile's `--state-values-set`.
    pub state_values: Vec<(String, Typing)>,
    pub environment: Option<String>,
    /// Gives access to other files and to secrets. Without it the file must stand alone, and `ref+`
    /// is plain text.
    pub layers: Option<Layers>,
    /// What a template's `env` function sees.
    pub process_env: Vec<(String, String)>,
    /// The random values and the time of a template that is not layered.
    pub draws: Option<Arc<caulk_template::Draws>>,
    /// Files with more documents, which are never rendered as templates.
    pub config_files: Vec<Arc<Source>>,
}

impl Loader {
    pub fn load(&self, source: &Arc<Source>) -> Result<Clusterfile, Diagnostics> {
        let mut documents = Documents::default();
        let mut history = History::default();
        let mut decoys = None;
        let mut nodes = if let Some(layers) = self.layers_for(source)? {
            let overrides = &self.overrides()?;
            let environment = self.environment.as_deref().unwrap_or(DEFAULT_ENVIRONMENT);
            let load = |layers: &Layers| Stacker { layers, environment, overrides }.load(source);
            let stack = load(layers).map_err(|error| self.with_hint(error, source))?;
            decoys = layers
                .decoy()
                .map(|decoy| load(&decoy).ok().map(|it| Node::sequence(it.documents())));
            let nodes = stack.documents();
            history.layers = stack.layers;
            history.values = stack.values;
            nodes
        } else {
            documents.parse(&template::render(source, self)?, &self.limits)?
        };
        let concealed = self.trace_secrets(&mut nodes, decoys)?;
        history.cluster = nodes.iter().find(|it| is_cluster(it)).cloned().unwrap_or_default();
        documents.extend(nodes, &self.limits);
        self.config_files.iter().try_for_each(|file| documents.read(file, &self.limits))?;
        Ok(Clusterfile { concealed, history, ..documents.into_clusterfile(source.name())? })
    }

    /// Returns `None` for a file that is not layered.
    fn layers_for(&self, source: &Arc<Source>) -> Result<Option<&Layers>, Diagnostic> {
        let is_asked = self.environment.is_some() || !self.state_values.is_empty();
        let refusal = |why: &str| {
            Diagnostic::error(format!("{} has no environments or state values", source.name()))
                .help(why)
        };
        match &self.layers {
            Some(layers) if !outline::is_sealos_or_sealer(source) => {
                Ok((is_asked || outline::uses_layers(source, &self.limits)).then_some(layers))
            }
            _ if !is_asked => Ok(None),
            Some(_) => {
                Err(refusal("only caulk/v1 files do; a sealos file takes --values and --set"))
            }
            None => Err(refusal("they were chosen when it was made; give another file with -f")),
        }
    }

    /// Adds a hint to an error about a missing value, whose usual cause is that no environment was
    /// chosen.
    fn with_hint(&self, error: Diagnostic, source: &Source) -> Diagnostic {
        let has_choice = self.environment.is_none() && source.text().contains("environments:");
        if has_choice && error.message.contains("has no key") {
            return error.help("choose one of the file's `environments` with --environment");
        }
        error
    }

    fn overrides(&self) -> Result<Overrides, Diagnostic> {
        let mut assigned = Node::mapping::<&str>([]);
        for (text, typing) in &self.state_values {
            assign(&mut assigned, text, *typing)?;
        }
        Ok(Overrides { values: Some(template::values(self)?), assigned: Some(assigned) })
    }

    /// Finds the strings that contain secrets. `decoys` are the same documents rendered with decoy
    /// secrets, if the templates used any secret.
    fn trace_secrets(
        &self,
        documents: &mut [Node],
        decoys: Option<Option<Node>>,
    ) -> Result<Concealed, Diagnostics> {
        let (mut concealed, mut problems) = Default::default();
        let is_ours = |it: &Node| is_cluster(it) && matches!(Dialect::of(it), Ok(Dialect::Caulk));
        if let Some(layers) = self.layers.as_ref().filter(|_| documents.iter().any(is_ours)) {
            let mut tracer =
                SecretTracer { layers, concealed: &mut concealed, problems: &mut problems };
            let decoys = match &decoys {
                None => Decoy::Same,
                Some(None) => Decoy::Unknown,
                Some(decoys) => Decoy::Other(decoys.as_ref()),
            };
            for (position, document) in documents.iter_mut().enumerate() {
                tracer.document(document, decoys.child(|all| all.as_sequence()?.get(position)));
            }
        }
        problems.into_result().map(|_| concealed)
    }
}

fn is_cluster(document: &Node) -> bool {
    document.get("kind").and_then(Node::as_str) == Some("Cluster")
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
