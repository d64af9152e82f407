//! The form in which every error and warning reaches the user.

use std::{fmt, io};

use crate::{Code, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A place in a file, with what it has to do with the diagnostic.
#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// What failed, where, and what to do about it.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// The main place comes first.
    pub labels: Vec<Label>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self::coded(Code::Other, message)
    }

    /// An error of a kind that scripts can tell from others.
    pub fn coded(code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity: Severity::Error, code, message, labels: Vec::new(), help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn note(message: impl Into<String>) -> Self {
        Self { severity: Severity::Note, ..Self::error(message) }
    }

    /// Wraps an I/O error that names its file itself, as those of `fs_err` and `tempfile` do.
    pub fn from_io(error: io::Error) -> Self {
        let failure = |code| Self::coded(code, error.to_string());
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => failure(Code::DiskFull).help(
                "free some space, or use a larger disk: CAULK_HOME moves caulk's own files, and \
                 TMPDIR the temporary ones",
            ),
            _ => failure(Code::FileAccess),
        }
    }

    /// Turns an error into a warning, for a failure that does not stop the work.
    #[must_use]
    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Gives it a code, unless its cause has given it a more exact one.
    #[must_use]
    pub fn or_code(self, code: Code) -> Self {
        if self.code == Code::Other { Self { code, ..self } } else { self }
    }

    /// Points at a place. Values that came from no file pass `None`.
    #[must_use]
    pub fn at<'a>(self, span: impl Into<Option<&'a Span>>) -> Self {
        self.label(span, "")
    }

    /// Points at a place and says why it matters.
    #[must_use]
    pub fn label<'a>(mut self, span: impl Into<Option<&'a Span>>, text: impl Into<String>) -> Self {
        let Some(span) = span.into() else { return self };
        self.labels.push(Label { span: span.origin(), text: text.into() });
        self.or_code(Code::InvalidFile)
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Puts what was being done, such as a host and step, in front of the message.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = self.labels.first() {
            write!(f, "{}: ", label.span)?;
        }
        f.write_str(&self.message)?;
        if let Some(help) = &self.help {
            write!(f, " ({help})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

/// Every problem that one pass found, so that the user can fix them together.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: impl Into<Diagnostic>) {
        self.0.push(diagnostic.into());
    }

    /// Returns the value of `result`, or collects its error and returns `None`.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Fails with everything if there is an error, and otherwise gives back the warnings.
    pub fn into_result(self) -> Result<Self, Self> {
        if self.has_errors() { Err(self) } else { Ok(self) }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.0.iter()
    }
}

impl<E: Into<Diagnostic>> From<E> for Diagnostics {
    fn from(error: E) -> Self {
        Self(vec![error.into()])
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(f, "{diagnostic}"))
    }
}
