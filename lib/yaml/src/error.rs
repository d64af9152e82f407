//! Why a text is not YAML, or a node not the type that was asked for.

use caulk_base::{Diagnostic, Span};

/// Its message never quotes a scalar's value, which may be a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct YamlError(Box<Diagnostic>);

impl YamlError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(message).into()
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.labels.first().map(|label| &label.span)
    }

    /// Points the error at `span`, unless it already points at an inner node.
    pub(crate) fn at(self, span: Option<&Span>) -> Self {
        if self.span().is_some() { self } else { self.0.at(span).into() }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        self.0.help(help).into()
    }
}

impl From<Diagnostic> for YamlError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

impl From<YamlError> for Diagnostic {
    fn from(error: YamlError) -> Self {
        *error.0
    }
}
