//! Moves several blobs at once.

use std::sync::OnceLock;

use caulk_base::{Diagnostic, parallel};

const TRANSFERS: usize = 4;

/// Once one has failed no other is started, and its error is the result.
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
