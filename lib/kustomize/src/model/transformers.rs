//! The settings of the built-in transformers.

use serde::Deserialize;

use super::{Pairs, Text};

/// A field of some kinds of object. An empty group, version or kind stands for any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FieldSpec {
    pub group: String,
    pub version: String,
    pub kind: String,
    /// Keys joined by `/`. Lists on the way are entered item by item.
    pub path: String,
    /// Whether the field is made where it is missing.
    pub create: bool,
}

/// An item of `labels`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Labels {
    pub pairs: Pairs,
    pub include_selectors: bool,
    pub include_templates: bool,
    pub fields: Vec<FieldSpec>,
}

/// A change to the container images of one name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Image {
    pub name: String,
    pub new_name: String,
    pub new_tag: String,
    pub tag_suffix: String,
    pub digest: String,
}

/// The number of replicas of the workloads of one name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Replicas {
    pub name: String,
    pub count: i64,
}

/// A strategic-merge or JSON patch, in a file or in place.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Patch {
    pub path: Text,
    pub patch: Text,
    pub target: Option<Selector>,
    pub options: Option<PatchOptions>,
}

/// What a strategic-merge patch may change besides the content.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PatchOptions {
    pub allow_name_change: bool,
    pub allow_kind_change: bool,
}

/// A choice of objects. An empty field allows any.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Selector {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub label_selector: String,
    pub annotation_selector: String,
}

/// A value copied to other fields, or a file of such replacements.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Replacement {
    pub path: Text,
    pub source: Option<ReplacementSource>,
    pub source_value: Option<String>,
    pub targets: Option<Vec<ReplacementTarget>>,
}

/// The field that a replacement copies.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplacementSource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub field_path: Text,
    pub options: Option<FieldOptions>,
}

/// The fields that a replacement sets.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplacementTarget {
    pub select: Option<Selector>,
    pub reject: Vec<Selector>,
    pub field_paths: Vec<Text>,
    pub options: Option<FieldOptions>,
}

/// Which part of a field a replacement reads or writes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FieldOptions {
    pub delimiter: String,
    pub index: i64,
    /// Accepted, and without effect, as in kustomize.
    pub encoding: String,
    pub create: bool,
}

/// A value that `$(NAME)` stands for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Var {
    pub name: String,
    pub objref: ObjectRef,
    pub fieldref: FieldRef,
}

/// The object that a var reads.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectRef {
    pub api_version: String,
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
}

/// The field that a var reads: by default, `metadata.name`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct FieldRef {
    pub field_path: String,
}

/// The order of the output.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SortOptions {
    /// `legacy` or `fifo`.
    pub order: String,
    pub legacy_sort_options: Option<LegacySortOptions>,
}

/// The kinds that come before and after all others.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct LegacySortOptions {
    pub order_first: Vec<String>,
    pub order_last: Vec<String>,
}
