//! Finds the values that a template derived from a secret, so that they can be hidden too.
//!
//! The files are loaded a second time with every secret altered. Any value that then differs was
//! derived from a secret.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use caulk_base::{Diagnostic, Limit};
use caulk_secrets::Secrets;
use caulk_secrets::mask::decoy;
use caulk_yaml::{Node, Scalar, Version};

use crate::{FetchFailure, Kind, Layers, Outside};

/// Sees each secret on its way to a template, and alters it during the second loading.
#[derive(Default)]
pub(crate) struct SecretTracker {
    is_decoy: bool,
    was_passed: AtomicBool,
}

impl SecretTracker {
    pub(crate) fn pass(&self, mut secret: Node) -> Node {
        self.was_passed.store(true, Ordering::Relaxed);
        if self.is_decoy {
            alter(&mut secret);
        }
        secret
    }

    /// Records the use of a text that cannot be altered, because its secrets are mixed with its
    /// syntax.
    pub(crate) fn pass_unaltered(&self) -> Result<(), Diagnostic> {
        self.was_passed.store(true, Ordering::Relaxed);
        if self.is_decoy { Err(Diagnostic::error("its secrets cannot be altered")) } else { Ok(()) }
    }
}

impl Layers {
    /// Returns layers for the second loading, or `None` if no template saw a secret. They report
    /// nothing and run no command.
    pub fn decoy(&self) -> Option<Self> {
        self.secret_tracker.was_passed.load(Ordering::Relaxed).then(|| {
            let outside = Arc::new(Silent(Arc::clone(&self.outside)));
            let mut decoy = Self::new(self.settings.clone(), outside);
            decoy.secret_tracker =
                Arc::new(SecretTracker { is_decoy: true, ..SecretTracker::default() });
            decoy
        })
    }
}

/// Alters a secret but keeps its type and shape, so that the same template functions still succeed.
fn alter(node: &mut Node) {
    if let Some(mapping) = node.as_mapping_mut() {
        return mapping.iter_mut().for_each(|(_, value)| alter(value));
    }
    if let Some(items) = node.as_sequence_mut() {
        return items.iter_mut().for_each(alter);
    }
    let text = node.text().unwrap_or_default();
    *node = match node.scalar(Version::V1_2) {
        Some(Scalar::Int(_) | Scalar::Float(_)) => Node::plain(decoy(text)),
        Some(Scalar::Str(_)) => Node::string(decoy(text)),
        _ => return,
    };
}

struct Silent(Arc<dyn Outside>);

impl Outside for Silent {
    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        self.0.read(path, limit)
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.0.kind(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }

    fn report(&self, _: Diagnostic) {}

    fn real_path(&self, path: &Path) -> PathBuf {
        self.0.real_path(path)
    }

    fn fetch(&self, address: &str) -> Result<PathBuf, FetchFailure> {
        self.0.fetch(address)
    }

    fn secrets(&self) -> Result<&Secrets, Diagnostic> {
        self.0.secrets()
    }
}
