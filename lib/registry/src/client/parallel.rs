//! Moves several blobs at once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use caulk_base::Diagnostic;

const TRANSFERS: usize = 4;

/// Once one has failed no other is started, and its error is the result.
pub(super) fn for_each<T: Sync>(
    items: &[T],
    transfer: impl Fn(&T) -> Result<(), Diagnostic> + Sync,
) -> Result<(), Diagnostic> {
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed))
            && failure.get().is_none()
        {
            if let Err(error) = transfer(item) {
                failure.get_or_init(|| error);
            }
        }
    };
    thread::scope(|scope| {
        (1..TRANSFERS.min(items.len())).for_each(|_| _ = scope.spawn(work));
        work();
    });
    failure.into_inner().map_or(Ok(()), Err)
}
