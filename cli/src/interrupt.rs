//! The first SIGINT or SIGTERM ends a run gracefully, and the second ends it at once.
//!
//! If caulk died at the first, it could not say what is still running or release its leases.
//! Decrypted values would stay in the temporary folder, and helm could leave a release pending.

use std::io;
use std::sync::{Arc, OnceLock};

use caulk_base::Diagnostic;
use caulk_engine::Stop;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::pipe;

static STOP: OnceLock<Stop> = OnceLock::new();

/// Installs the signal handlers. Until this is called, the first signal ends the process as usual.
pub(crate) fn watch() -> Result<&'static Stop, Diagnostic> {
    if let Some(stop) = STOP.get() {
        return Ok(stop);
    }
    let stop = register()
        .map_err(|error| Diagnostic::error(format!("cannot watch for signals: {error}")))?;
    Ok(STOP.get_or_init(|| stop))
}

pub(crate) fn has_come() -> bool {
    STOP.get().is_some_and(Stop::is_requested)
}

fn register() -> io::Result<Stop> {
    let stop = Stop::new()?;
    let received = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&received))?;
        flag::register(signal, Arc::clone(&received))?;
        pipe::register(signal, stop.trigger()?)?;
    }
    Ok(stop)
}
