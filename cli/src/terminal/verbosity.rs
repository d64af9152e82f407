//! How much is said: `-q`, `-v` and `--debug`.

use std::sync::OnceLock;

static VERBOSITY: OnceLock<Verbosity> = OnceLock::new();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Verbosity {
    /// Only results, warnings and errors.
    Quiet,
    #[default]
    Normal,
    /// Whole plans, and all the output of a run.
    Verbose,
}

impl Verbosity {
    /// Holds for the rest of the process.
    pub(crate) fn choose(self) {
        _ = VERBOSITY.set(self);
    }

    pub(crate) fn chosen() -> Self {
        VERBOSITY.get().copied().unwrap_or_default()
    }
}
