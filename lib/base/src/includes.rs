//! Limits how often files include each other in one job.
//!
//! A limit on depth is not enough: thirty small files that each include the next twice make a
//! billion includes. The first use of a file costs only what its author wrote, so only repeats
//! count.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::{Diagnostic, Limits};

#[derive(Default)]
pub struct Includes {
    seen: HashSet<PathBuf>,
    repeats: usize,
    repeated_bytes: usize,
}

impl Includes {
    /// Counts one more use of the file at `real_path`, which has `bytes` bytes.
    pub fn add(
        &mut self,
        real_path: &Path,
        bytes: usize,
        limits: &Limits,
    ) -> Result<(), Diagnostic> {
        if self.seen.insert(real_path.to_owned()) {
            return Ok(());
        }
        self.repeats += 1;
        self.repeated_bytes = self.repeated_bytes.saturating_add(bytes);
        limits.repeated_includes.check(self.repeats)?;
        limits.repeated_bytes.check(self.repeated_bytes)
    }
}
