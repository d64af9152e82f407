//! `kustomize edit remove`.

use caulk_base::Diagnostic;
use caulk_kustomize::edit::{Editor, GeneratorKind, Metadata, PathList};
use clap::{Args, Subcommand};

use super::example;
use super::flags::{BuildMetadata, Patch, Patterns, text};

#[derive(Subcommand)]
pub(crate) enum Remove {
    /// Remove from resources
    #[command(after_help = example("remove resource 'jobs/*.yaml'"))]
    Resource(Patterns),
    /// Remove from components
    #[command(after_help = example("remove component ../../components/tls"))]
    Component(Patterns),
    /// Remove from transformers
    #[command(after_help = example("remove transformer labels.yaml"))]
    Transformer(Patterns),
    /// Remove the item of patches that has just these fields
    #[command(after_help = example("remove patch --path limits.yaml --kind Deployment"))]
    Patch(Patch),
    /// Remove from commonAnnotations
    #[command(after_help = example("remove annotation owner"))]
    Annotation(Keys),
    /// Remove from commonLabels
    #[command(after_help = example("remove label site,tier"))]
    Label(Keys),
    /// Remove from buildMetadata
    #[command(after_help = example("remove buildmetadata managedByLabel"))]
    Buildmetadata(BuildMetadata),
    /// Remove from configMapGenerator
    #[command(after_help = example("remove configmap settings"))]
    Configmap(Generators),
    /// Remove from secretGenerator
    #[command(after_help = example("remove secret tls --namespace ingress"))]
    Secret(Generators),
}

#[derive(Args)]
pub(crate) struct Keys {
    /// With commas between
    #[arg(required = true, value_delimiter = ',')]
    keys: Vec<String>,
    /// Pass over a key that is not there
    #[arg(short, long)]
    ignore_non_existence: bool,
}

#[derive(Args)]
pub(crate) struct Generators {
    /// With commas between
    #[arg(required = true, value_delimiter = ',')]
    names: Vec<String>,
    /// The namespace that they have
    #[arg(long)]
    namespace: Option<String>,
}

impl Remove {
    pub(super) fn apply(&self, editor: &mut Editor<'_>) -> Result<(), Diagnostic> {
        match self {
            Self::Resource(it) => editor.remove_matching(PathList::Resources, &it.paths),
            Self::Component(it) => editor.remove_matching(PathList::Components, &it.paths),
            Self::Transformer(it) => editor.remove_matching(PathList::Transformers, &it.paths),
            Self::Patch(patch) => {
                editor.remove_patch(&patch.entry());
                Ok(())
            }
            Self::Annotation(it) => {
                editor.remove_metadata(Metadata::Annotations, &it.keys, it.ignore_non_existence)
            }
            Self::Label(it) => {
                editor.remove_metadata(Metadata::Labels, &it.keys, it.ignore_non_existence)
            }
            Self::Buildmetadata(it) => editor.remove_build_metadata(&it.options),
            Self::Configmap(it) => {
                editor.remove_generators(GeneratorKind::ConfigMap, &it.names, &text(&it.namespace))
            }
            Self::Secret(it) => {
                editor.remove_generators(GeneratorKind::Secret, &it.names, &text(&it.namespace))
            }
        }
    }
}
