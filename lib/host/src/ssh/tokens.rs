//! The `%` tokens in the paths and commands of `ssh_config`.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use nix::unistd::{Uid, User};

use super::client::SshOptions;

pub(super) struct Tokens<'a> {
    pub(super) options: &'a SshOptions,
    pub(super) alias: &'a str,
    pub(super) host: &'a str,
    pub(super) port: u16,
    pub(super) user: &'a str,
}

impl Tokens<'_> {
    pub(super) fn path(&self, path: &str) -> Result<PathBuf, Diagnostic> {
        let path = path.replace("${HOME}", "%d");
        if path.contains("${") {
            return Err(unsupported("an environment variable", &path));
        }
        self.options.expand_home(Path::new(&self.expand(&path, Ok)?))
    }

    /// A token may stand inside quotes or outside, so its value cannot be quoted. One that a shell
    /// would read as syntax is refused.
    pub(super) fn command(&self, command: &str) -> Result<String, Diagnostic> {
        self.expand(command, |value| {
            let is_plain = |c: char| c.is_alphanumeric() || "._:@%+=/-".contains(c);
            if value.chars().all(is_plain) && !value.starts_with('-') {
                return Ok(value);
            }
            Err(Diagnostic::error(format!("`{value}` cannot be put into `{command}` safely"))
                .help("write it into that command yourself, in place of the token"))
        })
    }

    fn expand(
        &self,
        text: &str,
        checked: impl Fn(String) -> Result<String, Diagnostic>,
    ) -> Result<String, Diagnostic> {
        let mut expanded = String::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            let value = match (character == '%').then(|| characters.next().unwrap_or(' ')) {
                None | Some('%') => {
                    expanded.push(character);
                    continue;
                }
                Some('d') => self.options.expand_home(Path::new("~"))?.to_string_lossy().into(),
                Some('h') => self.host.to_owned(),
                Some('n') => self.alias.to_owned(),
                Some('p') => self.port.to_string(),
                Some('r') => self.user.to_owned(),
                Some('u') => local_user().ok_or_else(|| unsupported("%u for this user", text))?,
                Some(token) => return Err(unsupported(&format!("%{token}"), text)),
            };
            expanded += &checked(value)?;
        }
        Ok(expanded)
    }
}

pub(super) fn local_user() -> Option<String> {
    Some(User::from_uid(Uid::current()).ok()??.name)
}

fn unsupported(what: &str, text: &str) -> Diagnostic {
    Diagnostic::error(format!("caulk does not support {what} in `{text}`"))
        .help("it knows ~, %d, %h, %n, %p, %r, %u and %%")
}
