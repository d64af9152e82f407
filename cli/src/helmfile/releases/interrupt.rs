//! The first SIGINT or SIGTERM ends a run in good order, and the second at once.
//!
//! If caulk died at the first, decrypted values would stay in the temporary folder, and helm,
//! with nobody to read its output, could leave a release pending.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use caulk_base::Diagnostic;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(super) fn watch() -> Result<(), Diagnostic> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&HAS_COME))
            .and_then(|_| flag::register(signal, Arc::clone(&HAS_COME)))
            .map_err(|error| Diagnostic::error(format!("cannot watch for signals: {error}")))?;
    }
    Ok(())
}

pub(super) fn has_come() -> bool {
    HAS_COME.load(Ordering::SeqCst)
}
