//! Moves several blobs at once.

use std::sync::OnceLock;

use caulk_base::{Diagnostic, parallel};

const TRANSFERS: usize = 4;

/// Runs the transfers in parallel. After the first failure no more are started, and that error is
/// returned.
pub(super) fn for_each<T: Sync>(
    items: &[T],
    transfer: impl Fn(&T) -> Result<(), Diagnostic> + Sync,
) -> Result<(), Diagnostic> {
    let failure = OnceLock::new();
    parallel::map(items, TRANSFERS, |item| {
        if failure.get().is_none()
            && let Err(error) = transfer(item)
        {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}
