//! Applies a function to many items, on a bounded number of threads.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// This is as much stack as the main thread has, since templates and YAML may nest deeply.
const STACK_BYTES: usize = 8 << 20;

/// Returns the results in the order of the items, which are also started in that order.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    threads: usize,
    act: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::new(None)).collect();
    let queue = Mutex::new(items.into_iter().zip(&results));
    let next = || lock(&queue).next();
    on_threads(threads.min(results.len()), &|| {
        std::iter::from_fn(next).for_each(|(item, result)| *lock(result) = Some(act(item)));
    });
    results.iter().filter_map(|result| lock(result).take()).collect()
}

fn on_threads(threads: usize, work: &(dyn Fn() + Sync)) {
    thread::scope(|scope| {
        for _ in 1..threads {
            // If no more threads can be started, the existing ones do all the work.
            _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn items_are_worked_on_side_by_side_and_keep_their_order() {
        let together = Barrier::new(3);
        let doubled = map(0..9, 3, |number| (together.wait(), number * 2).1);
        assert_eq!(doubled, [0, 2, 4, 6, 8, 10, 12, 14, 16]);
    }
}
