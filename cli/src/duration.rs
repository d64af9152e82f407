//! Lengths of time in flags and settings.

use std::time::Duration;

/// Parses a length of time such as `500ms` or `1h30m`.
pub(crate) fn parse(text: &str) -> Result<Duration, String> {
    // Go reads a bare number as nanoseconds, which nobody means here.
    if text.parse::<f64>().is_ok() {
        return Err(format!("give a unit, as in {text}s or {text}m"));
    }
    text.parse::<caulk_spec::Duration>().map(Duration::from)
}
