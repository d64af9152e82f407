//! A release's `values`, `secrets` and patches: found, rendered, decrypted and resolved.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_layers::{Lists, Missing, is_template, merge_values};
use caulk_secrets::has_reference;
use caulk_template::Value;
use caulk_yaml::{Node, emit_as_helmfile};

use crate::model::expected;
use crate::{Release, State};

/// One entry, ready for helm.
pub(crate) enum Entry {
    /// A file stays text, since helm reads `yes` and `on` otherwise than helmfile does.
    Text(Arc<Source>),
    Tree(Node),
}

impl Entry {
    fn into_text(self) -> String {
        match self {
            Self::Text(source) => source.text().to_owned(),
            Self::Tree(node) => emit_as_helmfile(&node),
        }
    }
}

/// The mapping with strings for its keys, as at the top of helmfile's values.
pub(crate) fn named(values: &Node) -> Node {
    let entries = values.as_mapping().into_iter().flatten();
    Node::mapping(entries.map(|(key, value)| (key, value.clone())))
}

/// Resolving references turns every key into a string, even where there are none.
fn named_throughout(node: &Node) -> Node {
    let rebuilt = match (node.as_mapping(), node.as_sequence()) {
        (Some(entries), _) => {
            Node::mapping(entries.iter().map(|(key, value)| (key, named_throughout(value))))
        }
        (_, Some(items)) => Node::sequence(items.iter().map(named_throughout)),
        _ => return node.clone(),
    };
    rebuilt.with_span(node.span().cloned())
}

impl State {
    /// The text of one file for each of helm's `--values`: the values, and then the secrets.
    pub fn values(&self, release: &Release) -> Result<Vec<String>, Diagnostic> {
        let checked = |entry: Entry| self.tree(&entry).map(|_| entry.into_text());
        self.values_and_secrets(release)?.into_iter().map(checked).collect()
    }

    /// Like [`Self::values`], but parsed as helmfile parses them.
    pub fn value_trees(&self, release: &Release) -> Result<Vec<Node>, Diagnostic> {
        self.values_and_secrets(release)?.iter().map(|entry| self.tree(entry)).collect()
    }

    /// The text of each patch or transformer. Their `.Values` include the release's own.
    pub fn documents(
        &self,
        release: &Release,
        entries: &[Node],
    ) -> Result<Vec<String>, Diagnostic> {
        let mut values = self.values.clone();
        if entries.iter().any(|entry| entry.as_str().is_some_and(is_template)) {
            for entry in self.plain_values(release)? {
                merge_values(&mut values, &self.tree(&entry)?, Lists::WithGaps);
            }
        }
        let data = self.release_data_with(release, Value::from_node_with_times(&values));
        let read = |entry| self.entry(release, entry, "", &data).transpose();
        entries.iter().filter_map(read).map(|entry| entry.map(Entry::into_text)).collect()
    }

    /// A list with what each file holds in place of its name. Secrets stay encrypted.
    pub(crate) fn embedded(
        &self,
        release: &Release,
        entries: &[Node],
    ) -> Result<Vec<Node>, Diagnostic> {
        let data = self.release_data(release);
        let mut embedded = Vec::new();
        for entry in entries {
            if entry.as_str().is_none() {
                embedded.push(entry.clone());
            } else if let Some(file) =
                self.entry(release, entry, &release.values_path_prefix, &data)?
            {
                embedded.push(named(&self.tree(&file)?));
            }
        }
        Ok(embedded)
    }

    fn tree(&self, entry: &Entry) -> Result<Node, Diagnostic> {
        match entry {
            Entry::Text(source) => self.helmfile.layers().parse_values(source),
            Entry::Tree(node) => Ok(node.clone()),
        }
    }

    fn values_and_secrets(&self, release: &Release) -> Result<Vec<Entry>, Diagnostic> {
        let all = || {
            let mut entries = self.plain_values(release)?;
            for entry in &release.secrets {
                entries.extend(self.secret(release, entry)?);
            }
            Ok(entries)
        };
        all().map_err(|error: Diagnostic| error.context(format!("release {}", release.name)))
    }

    fn plain_values(&self, release: &Release) -> Result<Vec<Entry>, Diagnostic> {
        let data = self.release_data(release);
        let read =
            |entry| self.entry(release, entry, &release.values_path_prefix, &data).transpose();
        release.values.iter().filter_map(read).collect()
    }

    /// Loads one entry. Returns `None` for a missing file that may be skipped.
    fn entry(
        &self,
        release: &Release,
        entry: &Node,
        prefix: &str,
        data: &Value,
    ) -> Result<Option<Entry>, Diagnostic> {
        let entry = self.resolved(entry.clone())?;
        if entry.as_mapping().is_some() {
            return Ok(Some(Entry::Tree(entry)));
        }
        let Some(path) = self.locate("values file", release, &entry, prefix)? else {
            return Ok(None);
        };
        self.file(self.helmfile.layers().read(&path)?, &path, data).map(Some)
    }

    fn file(
        &self,
        mut source: Arc<Source>,
        path: &Path,
        data: &Value,
    ) -> Result<Entry, Diagnostic> {
        let layers = self.helmfile.layers();
        if is_template(path) {
            source = layers.render(&source, data, path.parent().unwrap_or(path))?;
        }
        if has_reference(source.text()) {
            return self.resolved(layers.parse_values(&source)?).map(Entry::Tree);
        }
        Ok(Entry::Text(source))
    }

    fn secret(&self, release: &Release, entry: &Node) -> Result<Option<Entry>, Diagnostic> {
        let layers = self.helmfile.layers();
        if entry.as_mapping().is_some() {
            let source = Source::new("embedded secrets.yaml", caulk_yaml::emit(entry));
            let values = layers.decrypt_values(&source).map_err(|error| error.at(entry.span()))?;
            return self.resolved(values).map(Entry::Tree).map(Some);
        }
        let prefix = &release.values_path_prefix;
        let Some(path) = self.locate("secrets file", release, entry, prefix)? else {
            return Ok(None);
        };
        let encrypted = layers.read(&path)?;
        if !is_template(&path) {
            return self.resolved(layers.decrypt_values(&encrypted)?).map(Entry::Tree).map(Some);
        }
        let source =
            Source::new(encrypted.name(), self.helmfile.secrets().decrypt_text(&encrypted)?);
        self.file(source, &path, &self.release_data(release)).map(Some)
    }

    fn resolved(&self, mut node: Node) -> Result<Node, Diagnostic> {
        self.helmfile.secrets().resolve(&mut node, &self.working_folder)?;
        Ok(named_throughout(&node))
    }

    fn locate(
        &self,
        what: &str,
        release: &Release,
        entry: &Node,
        prefix: &str,
    ) -> Result<Option<PathBuf>, Diagnostic> {
        let written = entry.as_str().ok_or_else(|| expected("a path or a mapping", entry))?;
        let own = release;
        let spec = &self.spec;
        let config =
            own.missing_file_handler_config.as_ref().or(spec.missing_file_handler_config.as_ref());
        let missing = Missing {
            handler: own.missing_file_handler.as_deref().or(spec.missing_file_handler.as_deref()),
            includes_branches: config.is_some_and(|config| config.ignore_missing_git_branch),
        };
        let written = format!("{prefix}{written}");
        let mut paths =
            self.helmfile.layers().locate(what, &written, entry.span(), &self.folder, missing)?;
        if paths.len() > 1 {
            return Err(Diagnostic::error(format!("{written} matches {} files", paths.len()))
                .at(entry.span())
                .help("in a release a pattern may match only one; list each file"));
        }
        Ok(paths.pop())
    }
}
