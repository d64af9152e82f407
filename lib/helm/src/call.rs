//! One run of helm, as data.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

/// It displays as its arguments, and never shows its input or environment.
#[derive(Clone, Default)]
pub struct Call {
    pub(crate) arguments: Vec<OsString>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) input: Option<Vec<u8>>,
    pub(crate) env: Vec<(OsString, OsString)>,
}

impl Call {
    pub fn new(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self::default().args(arguments)
    }

    #[must_use]
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Where helm runs. By default it is where caulk does.
    #[must_use]
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// What helm reads on its standard input, as with `--password-stdin` or `--values -`.
    #[must_use]
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    /// Sets a variable, over those that caulk was started with.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("helm")?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", argument.display()))
    }
}
