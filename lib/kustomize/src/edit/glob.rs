//! Patterns such as `*.yaml`, where no wildcard stands for a `/`.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use globset::{GlobBuilder, GlobMatcher};

use crate::files::Root;
use crate::{Result, clean_path};

pub(super) fn matcher(pattern: &str) -> Result<GlobMatcher> {
    // Braces and `**` mean nothing special to kustomize.
    let mut plain = pattern.replace('{', "[{]").replace('}', "[}]");
    while plain.contains("**") {
        plain = plain.replace("**", "*");
    }
    let glob = GlobBuilder::new(&plain).literal_separator(true).build();
    let wrong = |error: globset::Error| Diagnostic::error(format!("`{pattern}`: {}", error.kind()));
    Ok(glob.map_err(wrong)?.compile_matcher())
}

/// The paths that exist and match, in order. As in a shell, a wildcard finds no hidden file.
pub(super) fn expand(root: &Root<'_>, pattern: &str) -> Result<Vec<String>> {
    let is_wild = |text: &str| text.contains(['*', '?', '[']);
    if !is_wild(pattern) || !root.files.is_disk() {
        return Ok(root.kind(pattern).map(|_| pattern.to_owned()).into_iter().collect());
    }
    let mut found = vec![PathBuf::new()];
    for part in Path::new(pattern).iter().filter_map(|part| part.to_str()) {
        let wanted = is_wild(part).then(|| matcher(part)).transpose()?;
        let within = |folder: PathBuf| {
            let Some(wanted) = &wanted else { return vec![folder.join(part)] };
            let names = names_in(&root.folder.join(&folder)).into_iter();
            let names = names.filter(|name| part.starts_with('.') || !name.starts_with('.'));
            names.filter(|name| wanted.is_match(name)).map(|name| folder.join(name)).collect()
        };
        found = found.into_iter().flat_map(within).collect();
    }
    let found = found.iter().map(|path| clean_path(path).to_string_lossy().into_owned());
    Ok(found.filter(|path| root.kind(path).is_some()).collect())
}

/// Lists a folder in sorted order. One that cannot be read counts as empty.
pub(super) fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort();
    names
}
