//! Paths as Go's `filepath` treats them.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and `name/..` without looking at any file. An empty result is `.`.
pub fn clean(path: impl AsRef<Path>) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.as_ref().components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = cleaned.pop(),
            _ => cleaned.push(component),
        }
    }
    if cleaned.as_os_str().is_empty() { ".".into() } else { cleaned }
}

/// The cleaned path that `path` means in `folder`.
pub fn join(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    clean(folder.join(path))
}
