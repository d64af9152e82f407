//! Waiting for a condition, so that no test depends on how fast the machine is.

use std::thread;
use std::time::{Duration, Instant};

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(300);

#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(200));
    }
}
