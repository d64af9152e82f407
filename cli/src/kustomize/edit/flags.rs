//! Arguments that several edits share.

use caulk_kustomize::edit::PatchEntry;
use clap::Args;

#[derive(Args)]
pub(crate) struct Patterns {
    /// Paths, or patterns such as '*.yaml'
    #[arg(required = true)]
    pub(super) paths: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Pairs {
    /// Keys with their values
    #[arg(required = true, value_name = "KEY:VALUE")]
    pub(super) pairs: Vec<String>,
}

#[derive(Args)]
pub(crate) struct BuildMetadata {
    /// Any of originAnnotations, transformerAnnotations and managedByLabel, with commas between
    #[arg(required = true, value_delimiter = ',')]
    pub(super) options: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Patch {
    /// The file that holds the patch
    #[arg(long, value_name = "FILE")]
    path: Option<String>,
    /// The text of the patch
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    patch: Option<String>,
    /// The target's API group
    #[arg(long)]
    group: Option<String>,
    /// The target's API version
    #[arg(long)]
    version: Option<String>,
    /// The target's kind
    #[arg(long)]
    kind: Option<String>,
    /// The target's name
    #[arg(long)]
    name: Option<String>,
    /// The target's namespace
    #[arg(long)]
    namespace: Option<String>,
    /// A selector for the target's annotations
    #[arg(long, value_name = "SELECTOR")]
    annotation_selector: Option<String>,
    /// A selector for the target's labels
    #[arg(long, value_name = "SELECTOR")]
    label_selector: Option<String>,
}

impl Patch {
    pub(super) fn entry(&self) -> PatchEntry {
        let target = [
            ("group", &self.group),
            ("version", &self.version),
            ("kind", &self.kind),
            ("name", &self.name),
            ("namespace", &self.namespace),
            ("annotationSelector", &self.annotation_selector),
            ("labelSelector", &self.label_selector),
        ];
        let target = target.map(|(field, value)| (field, text(value))).into();
        PatchEntry { path: text(&self.path), patch: text(&self.patch), target }
    }
}

/// To kustomize, a flag that is not given is an empty one.
pub(super) fn text(flag: &Option<String>) -> String {
    flag.clone().unwrap_or_default()
}
