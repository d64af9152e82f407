//! A client and a server for the OCI distribution protocol. Internal to caulk.

pub mod client;
pub mod layout;
pub mod seed;
pub mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores a poisoned lock, since no thread here leaves a value half changed when it panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
