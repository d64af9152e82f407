//! Finds the files that a path, a pattern or a remote address names, and handles missing ones.

use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Span, did_you_mean};

use crate::{FetchFailure, Kind, Layers, is_remote, join};

const HANDLERS: [&str; 4] = ["Error", "Warn", "Info", "Debug"];

/// What `missingFileHandler` and `missingFileHandlerConfig` say. By default, it is an error.
#[derive(Clone, Copy, Default)]
pub struct Missing<'a> {
    pub handler: Option<&'a str>,
    /// Whether a git branch that does not exist counts as a missing file.
    pub includes_branches: bool,
}

impl Layers {
    /// Returns the absolute paths that `written` names in `folder`. Errors call it `what`, and
    /// point at `place`.
    pub fn locate(
        &self,
        what: &str,
        written: &str,
        place: Option<&Span>,
        folder: &Path,
        missing: Missing<'_>,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let found = self.find(written, folder, missing).map_err(|error| error.at(place))?;
        if !found.is_empty() {
            return Ok(found);
        }
        let name = if is_remote(written) {
            without_login(written)
        } else {
            self.name(&folder.join(written))
        };
        let skipped = format!("skipping the missing {what} {name}");
        match missing.handler.unwrap_or("Error") {
            "Error" => {
                // A no-break space after a colon makes YAML read a mapping as a file name.
                let help = if written.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
                    "this has a no-break or other unusual space, perhaps from pasting; retype it"
                } else {
                    "if it is optional, set `missingFileHandler: Warn`"
                };
                return Err(Diagnostic::error(format!("the {what} {name} does not exist"))
                    .at(place)
                    .help(help));
            }
            "Warn" => self.report(Diagnostic::warning(skipped).at(place)),
            "Debug" if !self.settings.debug => {}
            "Info" | "Debug" => self.report(Diagnostic::note(skipped)),
            other => {
                return Err(Diagnostic::error(format!("`{other}` is no missingFileHandler"))
                    .label(place, "this file is missing")
                    .help(did_you_mean(other, HANDLERS)));
            }
        }
        Ok(Vec::new())
    }

    /// The absolute path of one file or folder, which may not exist.
    pub fn resolve(&self, written: &str, folder: &Path) -> Result<PathBuf, Diagnostic> {
        Ok(if is_remote(written) { self.fetch(written)? } else { join(folder, written) })
    }

    fn find(
        &self,
        written: &str,
        folder: &Path,
        missing: Missing<'_>,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        if !is_remote(written) {
            return Ok(self.glob(folder, written)?.iter().map(|path| join(folder, path)).collect());
        }
        match self.fetch(written) {
            Ok(path) if self.outside.kind(&path) == Some(Kind::File) => Ok(vec![path]),
            Ok(_) => Ok(Vec::new()),
            Err(FetchFailure::NoSuchReference(_)) if missing.includes_branches => Ok(Vec::new()),
            Err(failure) => Err(failure.into()),
        }
    }
}

pub fn without_login(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    let login = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@');
    format!("{scheme}://{}", &rest[login.map_or(0, |at| at + 1)..])
}
