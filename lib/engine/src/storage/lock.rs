//! Lets one caulk at a time change a cluster from this machine.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use caulk_base::{Code, Diagnostic};
use caulk_spec::ClusterName;

use super::failure;

/// The kernel releases the lock when the process ends, however that happens.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    pub(super) fn take(path: &Path, name: &ClusterName) -> Result<Self, Diagnostic> {
        let file: File = fs_err::File::create(path).map_err(failure)?.into();
        // `is_taken` holds the lock for an instant, so a busy lock is tried several times.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(error)) => return Err(failure(error)),
            }
        }
        Err(Diagnostic::coded(
            Code::Locked,
            format!("another caulk is changing the cluster {name}"),
        )
        .help("wait for it to end; `caulk status` shows how far it is"))
    }

    pub(super) fn is_taken(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
