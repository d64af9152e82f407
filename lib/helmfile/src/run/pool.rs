//! Does one thing to many items, on a bounded number of threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::lock;

/// As much as the main thread has, since templates and YAML may nest deeply.
const STACK_BYTES: usize = 8 << 20;

/// The results, in the order of the items. Items are begun in that order too.
pub(super) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    act: &(dyn Fn(&T) -> R + Sync),
) -> Vec<R> {
    let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::new(None)).collect();
    count_to(items.len(), threads, &|at| *lock(&results[at]) = Some(act(&items[at])));
    let take = |result: Mutex<_>| result.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.into_iter().filter_map(take).collect()
}

fn count_to(count: usize, threads: usize, act: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let work = || {
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < count);
        std::iter::from_fn(take).for_each(act);
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(count) {
            // If no more threads are to be had, those that there are do all the work.
            _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
}
