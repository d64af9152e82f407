//! Bounds on the paths in layers and archives, which are all held in memory.

use caulk_base::Diagnostic;

/// Linux accepts no longer path.
pub(crate) const LONGEST_PATH: usize = 4096;

/// Paths compress so well that a small archive could otherwise fill any memory.
const MOST_MEBIBYTES: usize = 256;

/// The size of all paths and link targets so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathBytes(usize);

impl PathBytes {
    pub(crate) fn add(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.0 += bytes;
        if self.0 > MOST_MEBIBYTES << 20 {
            return Err(Diagnostic::error(format!(
                "its paths add up to more than {MOST_MEBIBYTES} MiB"
            ))
            .help("put the deepest folders into an archive of their own"));
        }
        Ok(())
    }
}

pub(crate) fn path_too_long() -> Diagnostic {
    Diagnostic::error(format!("a path is longer than {LONGEST_PATH} bytes"))
}
