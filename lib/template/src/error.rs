//! Why a template cannot be read or rendered.

use caulk_base::{Diagnostic, Span};

/// How many of the calls that led to a failure are shown.
const SHOWN_CALLERS: usize = 4;

pub(crate) type Result<T, E = TemplateError> = std::result::Result<T, E>;

/// A failure, with its place in the template.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(Box<Diagnostic>);

impl TemplateError {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(message).into()
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.labels.first().map(|label| &label.span)
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        self.0.help(help).into()
    }

    /// Points the error at `span`, unless it already points at an inner place.
    pub(crate) fn at(self, span: &Span) -> Self {
        if self.span().is_some() { self } else { self.0.at(span).into() }
    }

    /// Names the function that failed, or notes the call if it failed in another template.
    pub(crate) fn in_call(self, name: &str, span: &Span) -> Self {
        match self.span() {
            None => self.0.context(name).at(span).into(),
            Some(_) => self.called_from(span),
        }
    }

    pub(crate) fn called_from(self, span: &Span) -> Self {
        let labels = &self.0.labels;
        if labels.len() > SHOWN_CALLERS || labels.iter().any(|label| label.span == span.origin()) {
            return self;
        }
        self.0.label(span, "called from here").into()
    }
}

impl From<Diagnostic> for TemplateError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

impl From<String> for TemplateError {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for TemplateError {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}

impl From<TemplateError> for Diagnostic {
    fn from(error: TemplateError) -> Self {
        *error.0
    }
}
