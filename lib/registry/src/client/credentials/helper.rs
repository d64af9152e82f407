//! docker's credential helpers: programs named `docker-credential-NAME`.

use std::io::ErrorKind;

use caulk_base::Diagnostic;
use serde::Deserialize;
use serde_json::json;

use super::{Credential, TOKEN_USER};

pub(super) struct Helper<'a> {
    pub(super) name: &'a str,
    /// The registry, as docker spells it.
    pub(super) server: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    username: String,
    secret: String,
}

impl Helper<'_> {
    pub(super) fn get(&self) -> Result<Option<Credential>, Diagnostic> {
        let Some(output) = self.run("get", &self.server)? else { return Ok(None) };
        let Answer { username: user, secret } = serde_json::from_slice(&output)
            .map_err(|_| self.failure("its answer has no Username and Secret"))?;
        Ok(match user.as_str() {
            _ if secret.is_empty() => None,
            TOKEN_USER => Some(Credential::IdentityToken(secret)),
            _ => Some(Credential::Password { user, password: secret }),
        })
    }

    pub(super) fn store(&self, user: &str, password: &str) -> Result<(), Diagnostic> {
        let entry = json!({"ServerURL": self.server, "Username": user, "Secret": password});
        self.run("store", &entry.to_string())?
            .map(drop)
            .ok_or_else(|| self.failure("it stored nothing"))
    }

    /// Removes the login, and returns whether there was one.
    pub(super) fn erase(&self) -> Result<bool, Diagnostic> {
        Ok(self.get()?.is_some() && self.run("erase", &self.server)?.is_some())
    }

    /// Runs the helper. Returns `None` if it has no login for the server.
    fn run(&self, action: &str, input: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        if self.name.contains('/') {
            return Err(self.failure("its name holds a `/`"));
        }
        let command = duct::cmd(self.program(), [action]).stdin_bytes(input);
        let output = command.stdout_capture().stderr_capture().unchecked().run().map_err(
            |error| match error.kind() {
                ErrorKind::NotFound => self.failure("it is not in PATH"),
                _ => self.failure(&error.to_string()),
            },
        )?;
        if output.status.success() {
            return Ok(Some(output.stdout));
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        match said.lines().next().unwrap_or_default() {
            _ if said.contains("credentials not found") => Ok(None),
            line if line.is_empty() || line.contains("Secret") => {
                Err(self.failure(&output.status.to_string()))
            }
            line => Err(self.failure(line)),
        }
    }

    fn program(&self) -> String {
        format!("docker-credential-{}", self.name)
    }

    fn failure(&self, cause: &str) -> Diagnostic {
        Diagnostic::error(format!("the credential helper {} failed: {cause}", self.program()))
            .help("mend or install it, or give another file with --authfile")
    }
}
