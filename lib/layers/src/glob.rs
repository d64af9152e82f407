//! Patterns with `*`, `?` and `[…]`, as Go's `filepath.Glob` reads them.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use globset::{Glob, GlobMatcher};

use crate::{Layers, clean};

impl Layers {
    /// The files and folders that match, sorted. A relative pattern gives paths relative to
    /// `folder`, whose own name is never a pattern.
    pub fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut found = vec![PathBuf::new()];
        for step in &clean(pattern) {
            let step = step.to_string_lossy();
            if !step.contains(['*', '?', '[', '\\']) {
                found.iter_mut().for_each(|path| path.push(&*step));
                continue;
            }
            let matcher = matcher(&step)
                .ok_or_else(|| Diagnostic::error(format!("`{pattern}` is no valid pattern")))?;
            let children = |parent: PathBuf| {
                let names = self.outside().list(&clean(folder.join(&parent))).unwrap_or_default();
                let matching = names.into_iter().filter(|name| matcher.is_match(name));
                matching.map(|name| parent.join(name)).collect::<Vec<_>>()
            };
            found = found.into_iter().flat_map(children).collect();
        }
        found.retain(|path| self.outside().kind(&clean(folder.join(path))).is_some());
        found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(found)
    }
}

/// Go's patterns have no `{a,b}` and no `**`, so braces are escaped and stars are collapsed.
fn matcher(step: &str) -> Option<GlobMatcher> {
    let mut pattern = step.replace('{', "[{]").replace('}', "[}]");
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    Some(Glob::new(&pattern).ok()?.compile_matcher())
}
