//! The kustomization file, field by field, as it is written.
//!
//! Fields have kustomize's names and meanings. An absent text is empty, as it is there.

mod generators;
mod helm;
mod read;
mod transformers;

use std::collections::BTreeMap;

use caulk_yaml::Spanned;
use serde::Deserialize;

pub use self::generators::{Generator, GeneratorOptions};
pub use self::helm::{HelmChart, HelmGlobals, LegacyHelmChart};
pub(crate) use self::read::{decode, decode_loosely};
pub use self::transformers::{
    FieldOptions, FieldRef, FieldSpec, Image, Labels, LegacySortOptions, ObjectRef, Patch,
    PatchOptions, Replacement, ReplacementSource, ReplacementTarget, Replicas, Selector,
    SortOptions, Var,
};

/// A text that knows where it was written.
pub type Text = Spanned<String>;

/// Labels or annotations.
pub type Pairs = BTreeMap<String, String>;

/// A `Kustomization` or a `Component`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Kustomization {
    pub api_version: Text,
    pub kind: Text,
    pub metadata: Metadata,
    /// `version` names a built-in schema, and `path` a file that holds one.
    pub openapi: Spanned<Pairs>,

    /// Files, folders with a kustomization, URLs and git addresses.
    pub resources: Vec<Text>,
    /// Deprecated: more `resources`.
    pub bases: Option<Spanned<Vec<Text>>>,
    pub components: Vec<Text>,
    /// Files of OpenAPI definitions, which mark the fields that hold names and labels.
    pub crds: Vec<Text>,
    /// Files that tell the built-in transformers about more fields.
    pub configurations: Vec<Text>,

    pub config_map_generator: Vec<Spanned<Generator>>,
    pub secret_generator: Vec<Spanned<Generator>>,
    pub generator_options: Option<GeneratorOptions>,
    pub helm_globals: Option<HelmGlobals>,
    pub helm_charts: Vec<Spanned<HelmChart>>,
    /// Deprecated: more `helmCharts`.
    pub helm_chart_inflation_generator: Vec<Spanned<LegacyHelmChart>>,

    pub namespace: Text,
    pub name_prefix: Text,
    pub name_suffix: Text,
    pub labels: Vec<Spanned<Labels>>,
    /// Deprecated: `labels` with `includeSelectors`.
    pub common_labels: Option<Spanned<Pairs>>,
    pub common_annotations: Spanned<Pairs>,
    pub images: Vec<Spanned<Image>>,
    /// Deprecated: more `images`.
    pub image_tags: Option<Spanned<Vec<Spanned<Image>>>>,
    pub replicas: Vec<Spanned<Replicas>>,
    pub patches: Vec<Spanned<Patch>>,
    /// Deprecated: `patches`. Each is a file's name or a patch's text.
    pub patches_strategic_merge: Option<Spanned<Vec<Text>>>,
    /// Deprecated: `patches`.
    pub patches_json6902: Option<Spanned<Vec<Spanned<Patch>>>>,
    pub replacements: Vec<Spanned<Replacement>>,
    /// Deprecated: `replacements`.
    pub vars: Option<Spanned<Vec<Spanned<Var>>>>,

    /// Each is a file, a folder with a kustomization, or the text of plugins' settings.
    pub generators: Vec<Text>,
    /// Like `generators`.
    pub transformers: Vec<Text>,
    /// Like `generators`.
    pub validators: Vec<Text>,

    /// Any of `originAnnotations`, `transformerAnnotations` and `managedByLabel`.
    pub build_metadata: Vec<Text>,
    pub sort_options: Option<Spanned<SortOptions>>,

    /// Whether it sets any field besides `apiVersion` and `kind`, if only to an empty list.
    #[serde(skip)]
    pub(crate) has_content: bool,
}

/// A kustomization's own `metadata`, which does not reach the output.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub labels: Pairs,
    pub annotations: Pairs,
}
