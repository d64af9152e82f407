//! What a kustomization gives every object: names, labels and annotations.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{Editor, tree};
use crate::Result;

/// A field that holds one text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// `namespace`.
    Namespace,
    /// `namePrefix`.
    Prefix,
    /// `nameSuffix`.
    Suffix,
}

/// A set of labels or annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metadata {
    /// `commonAnnotations`.
    Annotations,
    /// `commonLabels`, which reach selectors too.
    Labels,
    /// The item of `labels` that leaves selectors alone.
    LabelsWithoutSelectors {
        /// Whether it is the one with `includeTemplates`.
        templates: bool,
    },
}

impl Editor<'_> {
    /// Sets the field, or removes it if `value` is empty.
    pub fn set_name(&mut self, name: Name, value: &str) {
        let field = match name {
            Name::Namespace => "namespace",
            Name::Prefix => "namePrefix",
            Name::Suffix => "nameSuffix",
        };
        tree::set_text(&mut self.tree, field, value);
    }

    /// Adds `pairs`, each `KEY:VALUE`, where the value may stand in double quotes.
    ///
    /// # Errors
    ///
    /// If a pair has no key, or if a key is set already and `overwrite` is false.
    pub fn add_metadata(&mut self, to: Metadata, pairs: &[String], overwrite: bool) -> Result<()> {
        let mut pairs: Vec<(&str, &str)> =
            pairs.iter().map(|it| pair(it)).collect::<Result<_>>()?;
        pairs.sort_by_key(|(key, _)| *key);
        self.with_pairs(to, |set| {
            let taken = pairs.iter().find_map(|(key, _)| set.as_mapping()?.entry(key));
            if let Some((key, _)) = taken.filter(|_| !overwrite) {
                let name = key.text().unwrap_or_default();
                return Err(Diagnostic::error(format!("{name} is set already"))
                    .at(key.span())
                    .help("give --force to overwrite it"));
            }
            pairs.iter().for_each(|(key, value)| _ = set.insert(key, Node::string(value)));
            Ok(())
        })
    }

    /// Like [`Self::add_metadata`], over what is there.
    ///
    /// # Errors
    ///
    /// If a pair has no key, or an annotation has one that Kubernetes would refuse.
    pub fn set_metadata(&mut self, to: Metadata, pairs: &[String]) -> Result<()> {
        let is_name = |name: &str| {
            let is_edge = |c: char| c.is_ascii_alphanumeric();
            name.starts_with(is_edge)
                && name.ends_with(is_edge)
                && name.chars().all(|c| is_edge(c) || "-_.".contains(c))
        };
        for text in pairs.iter().filter(|_| to == Metadata::Annotations) {
            let (key, _) = pair(text)?;
            if !key.splitn(2, '/').all(is_name) {
                return Err(Diagnostic::error(format!("`{key}` cannot be an annotation's key"))
                    .help("use letters, digits, `-`, `_` and `.`, after an optional DOMAIN/"));
            }
        }
        self.add_metadata(to, pairs, true)
    }

    /// Removes `keys`.
    ///
    /// # Errors
    ///
    /// If one is not there, unless `may_lack` is true.
    pub fn remove_metadata(
        &mut self,
        from: Metadata,
        keys: &[String],
        may_lack: bool,
    ) -> Result<()> {
        let field =
            if from == Metadata::Annotations { "commonAnnotations" } else { "commonLabels" };
        self.with_pairs(from, |set| {
            if let Some(key) = keys.iter().find(|key| !may_lack && set.get(key).is_none()) {
                return Err(Diagnostic::error(format!("`{field}` has no {key}"))
                    .help("give --ignore-non-existence to pass over it"));
            }
            keys.iter().for_each(|key| _ = set.remove(key));
            Ok(())
        })
    }

    fn with_pairs<T>(&mut self, which: Metadata, change: impl FnOnce(&mut Node) -> T) -> T {
        let templates = match which {
            Metadata::Annotations => {
                return tree::with_mapping(&mut self.tree, "commonAnnotations", change);
            }
            Metadata::Labels => return tree::with_mapping(&mut self.tree, "commonLabels", change),
            Metadata::LabelsWithoutSelectors { templates } => templates,
        };
        tree::with_list(&mut self.tree, "labels", |items| {
            let fits = |item: &&mut Node| {
                !tree::is_true(item, "includeSelectors")
                    && tree::is_true(item, "includeTemplates") == templates
            };
            if let Some(item) = items.iter_mut().find(fits) {
                return tree::with_mapping(item, "pairs", change);
            }
            let mut item =
                Node::mapping(templates.then(|| ("includeTemplates", Node::plain("true"))));
            let outcome = tree::with_mapping(&mut item, "pairs", change);
            items.extend(item.get("pairs").is_some().then_some(item));
            outcome
        })
    }
}

fn pair(text: &str) -> Result<(&str, &str)> {
    match text.split_once(':').unwrap_or((text, "")) {
        ("", _) => Err(Diagnostic::error(format!("`{text}` has no key")).help("write KEY:VALUE")),
        (key, value) => {
            let unquoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
            Ok((key, unquoted.unwrap_or(value)))
        }
    }
}
