//! Lengths of time in flags and settings.

use std::time::Duration;

/// Parses a length of time such as `500ms` or `1h30m`.
pub(crate) fn parse(text: &str) -> Result<Duration, String> {
    caulk_spec::Duration::with_unit(text).map(Duration::from)
}
