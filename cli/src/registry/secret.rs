//! Passwords that are typed, piped or kept in a file.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_registry::client::Credential;
use clap::Args;

#[derive(Args)]
pub(super) struct Creds {
    /// The login to use instead of a stored one; with no password, it is asked for
    #[arg(long, value_name = "USER[:PASSWORD]")]
    creds: Option<String>,
}

impl Creds {
    pub(super) fn credential(&self) -> Result<Option<Credential>, Diagnostic> {
        let Some(text) = &self.creds else { return Ok(None) };
        let (user, password) = match text.split_once(':') {
            Some((user, password)) => (user, password.to_owned()),
            None => (text.as_str(), ask_secretly("Password", "give --creds USER:PASSWORD")?),
        };
        Ok(Some(Credential::Password { user: user.to_owned(), password }))
    }
}

/// `instead` says what to do where there is no terminal.
pub(super) fn ask(what: &str, instead: &str) -> Result<String, Diagnostic> {
    prompt(what, instead, || {
        let mut line = String::new();
        io::stdin().read_line(&mut line).map(|_| line.trim().to_owned())
    })
}

/// As [`ask`], without showing what is typed.
pub(crate) fn ask_secretly(what: &str, instead: &str) -> Result<String, Diagnostic> {
    prompt(what, instead, rpassword::read_password)
}

fn prompt(
    what: &str,
    instead: &str,
    read: fn() -> io::Result<String>,
) -> Result<String, Diagnostic> {
    let missing =
        || Diagnostic::error(format!("no {} was given", what.to_lowercase())).help(instead);
    if !io::stdin().is_terminal() {
        return Err(missing());
    }
    let answer = write!(io::stderr(), "{what}: ").and_then(|()| read());
    answer.ok().filter(|answer| !answer.is_empty()).ok_or_else(missing)
}

/// The password in a file that has been read. Its line end is not part of it.
pub(super) fn password_in(read: Result<Arc<Source>, Diagnostic>) -> Result<String, Diagnostic> {
    let source = read.map_err(without_excerpt)?;
    match source.text().trim_end_matches('\n') {
        "" => Err(Diagnostic::error(format!("{} holds no password", source.name()))),
        password => Ok(password.to_owned()),
    }
}

/// For an error in a file whose lines must not be shown.
pub(crate) fn without_excerpt(error: Diagnostic) -> Diagnostic {
    Diagnostic { labels: Vec::new(), ..error }
}
