//! What differs between the kinds of file that are layered.

use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_yaml::Node;

use crate::Layers;

/// How values are merged, and how bases are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The later value wins, mappings merge and lists are replaced. A base may have bases, sees
    /// the values of those before it, and names files from its own folder.
    Plain,
    /// A null keeps the earlier value, and makes its list merge by position. A base has no bases,
    /// sees only earlier parts, and names files from the folder of the file that it serves.
    Helmfile,
}

/// The kind of boundary at which two layers are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seam {
    /// Between the documents of one part, as when a template writes `---`.
    Document,
    /// After a base.
    Base,
    /// Between the parts of a file.
    Part,
}

/// The defaults suit any document under [`Policy::Plain`].
pub trait Dialect: Sync {
    fn policy(&self) -> Policy {
        Policy::Plain
    }

    /// Whether a file that does not define the environment in use is an error.
    fn must_define_environment(&self) -> bool {
        true
    }

    /// Checks a file before it is split and rendered.
    fn check(&self, _file: &Arc<Source>) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Checks a mapping as it was parsed, and gives the one to merge. `folder` is where its
    /// relative paths start. The [`LAYERING_KEYS`](crate::LAYERING_KEYS) must stay at the top.
    fn admit(&self, document: Node, _folder: &Path) -> Result<Node, Diagnostic> {
        Ok(document)
    }

    fn overlay(&self, lower: &mut Node, upper: &Node, _seam: Seam, _layers: &Layers) {
        caulk_yaml::merge(lower, upper);
    }

    /// Finishes a part after it has been merged with its bases.
    fn finish_part(
        &self,
        _part: &mut Node,
        _folder: &Path,
        _layers: &Layers,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }
}
