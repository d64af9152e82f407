//! The ways in which asking helm fails.

use std::{fmt, io};

use caulk_base::Diagnostic;

use crate::Output;

#[derive(Debug)]
pub enum HelmError {
    /// helm could not be run at all.
    Unusable { cause: String },
    /// helm was not started, since the user has asked for the run to stop.
    Interrupted,
    /// helm ran and failed. `code` is `None` if a signal killed it.
    Failed { code: Option<i32>, output: Output },
}

impl HelmError {
    pub(crate) fn not_started(program: &str, error: &io::Error) -> Self {
        let cause = match error.kind() {
            io::ErrorKind::NotFound if !program.contains('/') => {
                format!("{program} is not in PATH")
            }
            _ => format!("{program} does not start: {error}"),
        };
        Self::Unusable { cause }
    }
}

/// helm's own complaint, without its advice to try `--debug`.
impl fmt::Display for HelmError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, output) = match self {
            Self::Unusable { cause } => return f.write_str(cause),
            Self::Interrupted => return f.write_str("interrupted"),
            Self::Failed { code, output } => (code, output),
        };
        let is_reason = |line: &&str| !line.trim().is_empty() && !line.starts_with("Use --debug");
        let lines: Vec<&str> = output.stderr.lines().filter(is_reason).collect();
        match (lines.join("\n").trim_start_matches("Error: "), code) {
            ("", Some(code)) => write!(f, "helm ended with status {code}"),
            ("", None) => f.write_str("helm was killed"),
            (reason, _) => f.write_str(reason),
        }
    }
}

impl std::error::Error for HelmError {}

impl From<HelmError> for Diagnostic {
    fn from(error: HelmError) -> Self {
        let diagnostic = Self::error(error.to_string());
        match error {
            HelmError::Unusable { .. } => diagnostic.help("install helm 3 or 4"),
            HelmError::Interrupted | HelmError::Failed { .. } => diagnostic,
        }
    }
}
