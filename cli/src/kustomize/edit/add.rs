//! `kustomize edit add`.

use caulk_base::Diagnostic;
use caulk_kustomize::edit::{Editor, GeneratorData, GeneratorKind, Metadata, PathList};
use clap::{ArgGroup, Args, Subcommand};

use super::example;
use super::flags::{BuildMetadata, Pairs, Patch, Patterns, text};

#[derive(Subcommand)]
pub(crate) enum Add {
    /// Add files, folders or remote addresses to resources
    #[command(after_help = example("add resource service.yaml 'jobs/*.yaml'"))]
    Resource {
        #[command(flatten)]
        patterns: Patterns,
        /// Add them as they are written, whether or not they exist
        #[arg(long)]
        no_verify: bool,
    },
    /// Add folders to resources
    #[command(after_help = example("add base ../base"))]
    Base {
        /// With commas between
        #[arg(required = true, value_delimiter = ',')]
        folders: Vec<String>,
    },
    /// Add folders to components
    #[command(after_help = example("add component ../../components/tls"))]
    Component(Patterns),
    /// Add files of plugins' settings to generators
    #[command(after_help = example("add generator secrets.yaml"))]
    Generator(Patterns),
    /// Add files of plugins' settings to transformers
    #[command(after_help = example("add transformer labels.yaml"))]
    Transformer(Patterns),
    /// Add to patches
    #[command(after_help = example("add patch --path limits.yaml --kind Deployment"))]
    Patch(Patch),
    /// Add to commonAnnotations
    #[command(after_help = example("add annotation owner:platform"))]
    Annotation(NewPairs),
    /// Add to commonLabels, or to labels
    #[command(after_help = example("add label --without-selector site:north"))]
    Label {
        #[command(flatten)]
        new: NewPairs,
        /// Add to labels, and leave selectors alone
        #[arg(long)]
        without_selector: bool,
        /// With --without-selector: label pod templates too
        #[arg(long, requires = "without_selector")]
        include_templates: bool,
    },
    /// Add to buildMetadata
    #[command(after_help = example("add buildmetadata originAnnotations"))]
    Buildmetadata(BuildMetadata),
    /// Add a ConfigMap to configMapGenerator, or data to one
    #[command(after_help = example("add configmap settings --from-literal MODE=fast"))]
    Configmap {
        #[command(flatten)]
        data: Data,
        /// What it does to a base's ConfigMap of that name: create, merge or replace
        #[arg(long)]
        behavior: Option<String>,
    },
    /// Add a Secret to secretGenerator, or data to one
    #[command(after_help = example("add secret tls --from-file tls.crt,tls.key"))]
    Secret {
        #[command(flatten)]
        data: Data,
        /// The type of a new Secret
        #[arg(long, default_value = "Opaque")]
        r#type: String,
    },
}

#[derive(Args)]
pub(crate) struct NewPairs {
    #[command(flatten)]
    pairs: Pairs,
    /// Overwrite a key that is set
    #[arg(short, long)]
    force: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("sources").required(true).multiple(true))]
pub(crate) struct Data {
    /// Its name, before any prefix, suffix or hash
    name: String,
    /// Its namespace
    #[arg(long)]
    namespace: Option<String>,
    /// A key and its value
    #[arg(long, value_name = "KEY=VALUE", group = "sources")]
    from_literal: Vec<String>,
    /// Files whose content is a value; the key is the file's name, unless it is given
    #[arg(long, value_name = "[KEY=]FILE", value_delimiter = ',', group = "sources")]
    from_file: Vec<String>,
    /// A file of KEY=value lines
    #[arg(long, value_name = "FILE", group = "sources", conflicts_with_all = ["from_literal", "from_file"])]
    from_env_file: Option<String>,
    /// Leave the hash of the content out of its name
    #[arg(long = "disableNameSuffixHash")]
    disable_name_suffix_hash: bool,
}

impl Add {
    pub(super) fn apply(&self, editor: &mut Editor<'_>) -> Result<(), Diagnostic> {
        match self {
            Self::Resource { patterns, no_verify: true } => {
                editor.add_paths(PathList::Resources, &patterns.paths);
                Ok(())
            }
            Self::Resource { patterns, .. } => {
                editor.add_matching(PathList::Resources, &patterns.paths)
            }
            Self::Base { folders } => editor.add_bases(folders),
            Self::Component(it) => editor.add_matching(PathList::Components, &it.paths),
            Self::Generator(it) => editor.add_matching(PathList::Generators, &it.paths),
            Self::Transformer(it) => editor.add_matching(PathList::Transformers, &it.paths),
            Self::Patch(patch) => editor.add_patch(&patch.entry()),
            Self::Annotation(new) => new.add_to(Metadata::Annotations, editor),
            Self::Label { new, without_selector: false, .. } => {
                new.add_to(Metadata::Labels, editor)
            }
            Self::Label { new, include_templates: templates, .. } => {
                new.add_to(Metadata::LabelsWithoutSelectors { templates: *templates }, editor)
            }
            Self::Buildmetadata(it) => editor.add_build_metadata(&it.options),
            Self::Configmap { data, behavior } => {
                let data = GeneratorData { behavior: text(behavior), ..data.generator() };
                editor.add_generator(GeneratorKind::ConfigMap, &data)
            }
            Self::Secret { data, r#type } => {
                let data = GeneratorData { secret_type: r#type.clone(), ..data.generator() };
                editor.add_generator(GeneratorKind::Secret, &data)
            }
        }
    }
}

impl NewPairs {
    fn add_to(&self, set: Metadata, editor: &mut Editor<'_>) -> Result<(), Diagnostic> {
        editor.add_metadata(set, &self.pairs.pairs, self.force)
    }
}

impl Data {
    fn generator(&self) -> GeneratorData {
        GeneratorData {
            name: self.name.clone(),
            namespace: text(&self.namespace),
            literals: self.from_literal.clone(),
            files: self.from_file.clone(),
            env_file: text(&self.from_env_file),
            disable_name_suffix_hash: self.disable_name_suffix_hash,
            ..GeneratorData::default()
        }
    }
}
