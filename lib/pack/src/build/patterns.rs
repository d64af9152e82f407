//! Wildcards in sources, and the ignore files that keep paths out of a build.

use caulk_base::{Diagnostic, RelPath, Source, Span};
use globset::{Glob, GlobBuilder, GlobSet};
use std::sync::Arc;

pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// A pattern as docker reads it, where braces are plain characters and `**x` spans folders.
pub(super) fn compile(pattern: &str) -> Result<GlobSet, Diagnostic> {
    set_of([glob(pattern)?])
}

fn glob(pattern: &str) -> Result<Glob, Diagnostic> {
    let component = |component: &str| match component.strip_prefix("**") {
        Some(rest) if !rest.is_empty() => format!("**/*{rest}"),
        _ => component.to_owned(),
    };
    let text = pattern.split('/').map(component).collect::<Vec<_>>().join("/");
    let text = text.replace('{', "[{]").replace('}', "[}]");
    GlobBuilder::new(&text).literal_separator(true).build().map_err(|error| {
        Diagnostic::error(format!("the pattern `{pattern}` is malformed: {}", error.kind()))
    })
}

fn set_of(globs: impl IntoIterator<Item = Glob>) -> Result<GlobSet, Diagnostic> {
    GlobSet::new(globs)
        .map_err(|error| Diagnostic::error(format!("cannot use the patterns: {}", error.kind())))
}

/// The rules of a `.dockerignore`: the last that matches a path or one of its parents decides.
#[derive(Default)]
pub(super) struct IgnoreRules {
    patterns: GlobSet,
    is_exception: Vec<bool>,
}

impl IgnoreRules {
    pub(super) fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let mut globs = Vec::new();
        let mut is_exception = Vec::new();
        let mut offset = 0;
        for line in source.text().split('\n') {
            let span = Span::new(source, offset..offset + line.len());
            offset += line.len() + 1;
            let exception = line.trim().strip_prefix('!');
            let pattern = exception.unwrap_or(line).trim().trim_start_matches('/');
            // A pattern that leads outside the folder can match nothing in it.
            let pattern = pattern.parse::<RelPath>().unwrap_or_default();
            if !line.starts_with('#') && !pattern.is_root() {
                globs.push(glob(pattern.as_str()).map_err(|error| error.at(&span))?);
                is_exception.push(exception.is_some());
            }
        }
        Ok(Self {
            patterns: set_of(globs).map_err(|error| error.context(source.name()))?,
            is_exception,
        })
    }

    pub(super) fn ignores(&self, path: &RelPath) -> bool {
        let paths = std::iter::successors(Some(path.clone()), RelPath::parent);
        let rules = paths
            .filter(|path| !path.is_root())
            .flat_map(|path| self.patterns.matches(path.as_str()));
        rules.max().is_some_and(|rule| !self.is_exception[rule])
    }

    /// Whether something in an ignored folder might still be wanted.
    pub(super) fn has_exceptions(&self) -> bool {
        self.is_exception.contains(&true)
    }
}
