//! Threads that work ahead of the transfers. All of these share one for each core.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

/// This many compress faster than a host unpacks.
const MOST_WORKERS: usize = 8;

static IDLE: LazyLock<AtomicUsize> = LazyLock::new(|| {
    thread::available_parallelism().map_or(1, NonZero::get).min(MOST_WORKERS).into()
});

/// It counts as busy until its result is taken, which bounds the memory that results hold.
pub(super) struct Worker<T> {
    thread: JoinHandle<T>,
    _core: Core,
}

struct Core;

impl<T: Send + 'static> Worker<T> {
    /// Returns `None` if all are busy, or no thread can be started.
    pub(super) fn start(work: impl FnOnce() -> T + Send + 'static) -> Option<Self> {
        IDLE.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |idle| idle.checked_sub(1)).ok()?;
        let core = Core;
        Some(Self { thread: thread::Builder::new().spawn(work).ok()?, _core: core })
    }

    pub(super) fn join(self) -> T {
        self.thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        IDLE.fetch_add(1, Ordering::Relaxed);
    }
}
