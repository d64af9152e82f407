//! `kustomize edit set`.

use caulk_base::Diagnostic;
use caulk_kustomize::edit::{Editor, GeneratorKind, Metadata, Name};
use clap::{ArgGroup, Args, Subcommand};

use super::example;
use super::flags::{BuildMetadata, Pairs, text};

#[derive(Subcommand)]
pub(crate) enum Set {
    /// Set items of images
    #[command(after_help = example("set image web=registry.example/web:2.1 'db=*:16'"))]
    Image {
        /// All that the item is to have; a * keeps the name, tag or digest that it has
        #[arg(required = true, value_name = "NAME[=NEW_NAME][:TAG][@DIGEST]")]
        images: Vec<String>,
    },
    /// Set items of replicas
    #[command(after_help = example("set replicas web=3"))]
    Replicas {
        /// A workload and its number of replicas
        #[arg(required = true, value_name = "NAME=COUNT")]
        counts: Vec<String>,
    },
    /// Set namespace
    #[command(after_help = example("set namespace staging"))]
    Namespace(Value),
    /// Set namePrefix
    #[command(after_help = example("set nameprefix north-"))]
    Nameprefix(Value),
    /// Set nameSuffix
    #[command(after_help = example("set namesuffix -- -v2"))]
    Namesuffix(Value),
    /// Set keys of commonAnnotations
    #[command(after_help = example("set annotation owner:platform"))]
    Annotation(Pairs),
    /// Set keys of commonLabels
    #[command(after_help = example("set label site:north"))]
    Label(Pairs),
    /// Set all of buildMetadata
    #[command(after_help = example("set buildmetadata managedByLabel"))]
    Buildmetadata(BuildMetadata),
    /// Set literals or the namespace of a ConfigMap in configMapGenerator
    #[command(after_help = example("set configmap settings --from-literal MODE=safe"))]
    Configmap(Change),
    /// Set literals or the namespace of a Secret in secretGenerator
    #[command(after_help = example("set secret tls --new-namespace ingress"))]
    Secret(Change),
}

#[derive(Args)]
pub(crate) struct Value {
    /// An empty one removes the field
    value: String,
}

#[derive(Args)]
#[command(group = ArgGroup::new("changes").required(true).multiple(true))]
pub(crate) struct Change {
    /// Its name
    name: String,
    /// The namespace that it has
    #[arg(long)]
    namespace: Option<String>,
    /// A key that it has, and a new value
    #[arg(long, value_name = "KEY=VALUE", group = "changes")]
    from_literal: Vec<String>,
    /// The namespace that it is to have
    #[arg(long, value_name = "NAMESPACE", group = "changes")]
    new_namespace: Option<String>,
}

impl Set {
    pub(super) fn apply(&self, editor: &mut Editor<'_>) -> Result<(), Diagnostic> {
        match self {
            Self::Image { images } => images.iter().try_for_each(|it| editor.set_image(it))?,
            Self::Replicas { counts } => {
                counts.iter().try_for_each(|it| editor.set_replicas(it))?
            }
            Self::Namespace(it) => editor.set_name(Name::Namespace, &it.value),
            Self::Nameprefix(it) => editor.set_name(Name::Prefix, &it.value),
            Self::Namesuffix(it) => editor.set_name(Name::Suffix, &it.value),
            Self::Annotation(it) => editor.set_metadata(Metadata::Annotations, &it.pairs)?,
            Self::Label(it) => editor.set_metadata(Metadata::Labels, &it.pairs)?,
            Self::Buildmetadata(it) => editor.set_build_metadata(&it.options)?,
            Self::Configmap(change) => change.apply(GeneratorKind::ConfigMap, editor)?,
            Self::Secret(change) => change.apply(GeneratorKind::Secret, editor)?,
        }
        Ok(())
    }
}

impl Change {
    fn apply(&self, kind: GeneratorKind, editor: &mut Editor<'_>) -> Result<(), Diagnostic> {
        let namespace = text(&self.namespace);
        let new = self.new_namespace.as_deref();
        editor.set_generator(kind, (&self.name, &namespace), &self.from_literal, new)
    }
}
