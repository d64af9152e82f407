//! Runs a program whose output is a secret.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use caulk_base::Diagnostic;

pub(crate) struct Program<'a> {
    pub(crate) words: Vec<String>,
    pub(crate) env: Vec<(&'a str, &'a str)>,
    pub(crate) folder: &'a Path,
    pub(crate) timeout: Option<Duration>,
}

impl Program<'_> {
    pub(crate) fn output(&self) -> Result<String, Diagnostic> {
        let Some((name, arguments)) = self.words.split_first().filter(|(name, _)| !name.is_empty())
        else {
            return Err(Diagnostic::error("the command is empty"));
        };
        let failed = |cause: String| Diagnostic::error(format!("`{name}` {cause}"));
        let broke = |error| failed(format!("does not run: {error}"));
        let program: OsString = if name.contains('/') {
            std::path::absolute(self.folder.join(name)).map_err(broke)?.into()
        } else {
            name.into()
        };
        let command = duct::cmd(program, arguments).dir(self.folder.join(".")).stdin_null();
        let command =
            self.env.iter().fold(command, |command, (key, value)| command.env(key, value));
        let child = command.stdout_capture().stderr_capture().unchecked().start().map_err(broke)?;
        if let Some(timeout) = self.timeout
            && child.wait_timeout(timeout).map_err(broke)?.is_none()
        {
            child.kill().map_err(broke)?;
            return Err(failed(format!("gave no answer in {} s", timeout.as_secs())));
        }
        let output = child.wait().map_err(broke)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause = format!("failed ({}) {}", output.status, said.trim());
            return Err(failed(cause.trim_end().to_owned()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
