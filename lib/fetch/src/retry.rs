//! How often, and how soon, a failed transfer is tried again.

use std::thread;
use std::time::Duration;

use crate::{Client, ErrorKind, FetchError};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct Retries {
    pub count: u32,
    /// The wait before the first retry. It doubles with each further one.
    pub delay: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self { count: 3, delay: Duration::from_secs(1) }
    }
}

impl Client {
    /// Repeats `attempt` while it fails with a temporary error.
    pub fn retrying<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, FetchError>,
    ) -> Result<T, FetchError> {
        let mut failures = 0;
        loop {
            match attempt() {
                Err(error) => self.wait_to_retry(error, failures)?,
                done => return done,
            }
            failures += 1;
        }
    }

    /// Waits before the next attempt, or returns `error` if there is to be none.
    pub(crate) fn wait_to_retry(&self, error: FetchError, earlier: u32) -> Result<(), FetchError> {
        let Retries { count, delay } = self.options().retries;
        let may_pass = match error.kind {
            ErrorKind::Transient => true,
            // A server that never answered is more likely a wrong address than a restart.
            ErrorKind::Unreachable => self.was_answered(),
            ErrorKind::NotTls | ErrorKind::Final => false,
        };
        if !may_pass || earlier >= count {
            return Err(error);
        }
        let backoff = delay.saturating_mul(2u32.saturating_pow(earlier));
        thread::sleep(error.retry_after.unwrap_or(backoff).min(LONGEST_WAIT.max(delay)));
        Ok(())
    }
}
