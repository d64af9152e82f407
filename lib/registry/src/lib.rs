//! A client and a server for the OCI distribution protocol. Internal to caulk.

pub mod client;
pub mod layout;
pub mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No value here is left half changed by a thread that panics, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
