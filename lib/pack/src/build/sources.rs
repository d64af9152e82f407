//! Finds what a source names, in the build folder or in another stage.

use caulk_base::{Diagnostic, RelPath, closest};

use super::content::{Files, Node};
use super::patterns;

/// A place that files are copied from.
pub(super) trait Origin {
    /// The origin's name in messages, such as "the build folder".
    fn name(&self) -> &str;
    /// Where `path` really is and what is there, with links followed as long as they stay inside.
    fn follow(&self, path: &RelPath) -> Result<Option<(RelPath, Node)>, Diagnostic>;
    /// The names in a folder, sorted.
    fn names(&self, folder: &RelPath) -> Result<Vec<String>, Diagnostic>;
    /// Everything below a folder, parents first, with links as they are.
    fn below(&self, folder: &RelPath) -> Result<Vec<(RelPath, Node)>, Diagnostic>;
    /// The ignore file that hides `path`, if one does.
    fn hidden_by(&self, _path: &RelPath) -> Option<&str> {
        None
    }
}

pub(super) struct Found {
    /// The last part of the path that was asked for.
    pub(super) name: RelPath,
    pub(super) path: RelPath,
    pub(super) node: Node,
}

/// What `source` matches, which is at least one thing.
pub(super) fn find(origin: &dyn Origin, source: &str) -> Result<Vec<Found>, Diagnostic> {
    let pattern: RelPath = source.trim_start_matches('/').parse().map_err(|_| {
        Diagnostic::error(format!("`{source}` lies outside {}", origin.name()))
            .help("move it in, or build from a folder that holds it")
    })?;
    let mut found = Vec::new();
    for asked in expand(origin, &pattern)? {
        let name = asked.file_name().parse()?;
        found.extend(origin.follow(&asked)?.map(|(path, node)| Found { name, path, node }));
    }
    if found.is_empty() { Err(not_found(origin, source, &pattern)) } else { Ok(found) }
}

fn expand(origin: &dyn Origin, pattern: &RelPath) -> Result<Vec<RelPath>, Diagnostic> {
    if !patterns::has_wildcard(pattern.as_str()) || origin.follow(pattern)?.is_some() {
        return Ok(vec![pattern.clone()]);
    }
    let mut paths = vec![RelPath::root()];
    for component in pattern.as_str().split('/') {
        let matcher = patterns::compile(component)?;
        let mut matches = Vec::new();
        for folder in &paths {
            for name in names_in(origin, folder)?.iter().filter(|name| matcher.is_match(name)) {
                matches.push(folder.join(&name.parse()?));
            }
        }
        paths = matches;
    }
    Ok(paths)
}

fn names_in(origin: &dyn Origin, folder: &RelPath) -> Result<Vec<String>, Diagnostic> {
    match origin.follow(folder)? {
        Some((folder, node)) if node.is_folder() => origin.names(&folder),
        _ => Ok(Vec::new()),
    }
}

fn not_found(origin: &dyn Origin, source: &str, path: &RelPath) -> Diagnostic {
    let error = Diagnostic::error(format!("`{source}` is not in {}", origin.name()));
    if let Some(ignore_file) = origin.hidden_by(path) {
        return error.help(format!("{ignore_file} leaves it out"));
    }
    let siblings = names_in(origin, &path.parent().unwrap_or_default()).unwrap_or_default();
    match closest(path.file_name(), siblings.iter().map(String::as_str)) {
        Some(name) if name != path.file_name() => error.help(format!("did you mean `{name}`?")),
        _ => error.help("add it, or remove it from this line"),
    }
}

/// The files of a stage or an image.
pub(super) struct StageFiles<'a> {
    pub(super) name: String,
    pub(super) files: &'a Files,
}

impl Origin for StageFiles<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn follow(&self, path: &RelPath) -> Result<Option<(RelPath, Node)>, Diagnostic> {
        let path = self.files.resolve(path)?;
        let node = if path.is_root() { Some(Node::FOLDER) } else { self.files.get(&path).cloned() };
        Ok(node.map(|node| (path, node)))
    }

    fn names(&self, folder: &RelPath) -> Result<Vec<String>, Diagnostic> {
        let children =
            self.files.under(folder).filter(|(path, _)| path.parent().as_ref() == Some(folder));
        Ok(children.map(|(path, _)| path.file_name().to_owned()).collect())
    }

    fn below(&self, folder: &RelPath) -> Result<Vec<(RelPath, Node)>, Diagnostic> {
        Ok(self.files.under(folder).map(|(path, node)| (path.clone(), node.clone())).collect())
    }
}
