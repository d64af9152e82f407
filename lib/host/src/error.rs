//! Errors from a host, classified by what the caller can do about them.

use std::fmt;

use caulk_base::{Code, Diagnostic};

pub(crate) type Result<T> = std::result::Result<T, HostError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A setting, a path, a value or a file on this machine cannot be used.
    Invalid,
    /// No SSH server answered.
    Unreachable,
    /// The host's key has changed or is revoked, or it is new and new keys are not allowed.
    HostKey,
    /// The host refused every credential.
    Login,
    /// The user cannot become root.
    Sudo,
    /// The connection ended. Jobs keep running, and the next call connects again.
    LinkLost,
    /// Another operator has the lease. Nothing was done.
    Fenced,
    /// caulk was asked to stop, and gave up waiting. Jobs keep running.
    Stopped,
    /// The host could not do what was asked.
    Failed,
}

impl ErrorKind {
    fn code(self) -> Code {
        match self {
            Self::Invalid => Code::Other,
            Self::Unreachable => Code::HostUnreachable,
            Self::HostKey => Code::HostKey,
            Self::Login => Code::LoginRefused,
            Self::Sudo => Code::SudoRefused,
            Self::LinkLost => Code::ConnectionLost,
            Self::Fenced => Code::LeaseLost,
            Self::Stopped => Code::Interrupted,
            Self::Failed => Code::HostFailed,
        }
    }
}

#[derive(Clone, Debug)]
pub struct HostError {
    kind: ErrorKind,
    diagnostic: Diagnostic,
}

impl HostError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, diagnostic: Diagnostic::coded(kind.code(), message) }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn link_lost(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::LinkLost, format!("the connection was lost: {cause}"))
            .help("run the same command again; what was started on the host goes on meanwhile")
    }

    pub(crate) fn newer_format(version: impl fmt::Display) -> Self {
        Self::failed(format!("a newer caulk wrote it, in format {version}"))
            .help("use that release of caulk, or a later one")
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { diagnostic: self.diagnostic.help(help), ..self }
    }

    /// Adds a warning that may explain the error.
    pub(crate) fn also(mut self, warning: &Diagnostic) -> Self {
        let label = warning.labels.first().map(|label| format!("{}: ", label.span));
        self.diagnostic.message += &format!("; {}{}", label.unwrap_or_default(), warning.message);
        self
    }

    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        Self { diagnostic: self.diagnostic.context(context), ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for HostError {}

impl From<Diagnostic> for HostError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { kind: ErrorKind::Invalid, diagnostic }
    }
}

impl From<HostError> for Diagnostic {
    fn from(error: HostError) -> Self {
        error.diagnostic
    }
}
