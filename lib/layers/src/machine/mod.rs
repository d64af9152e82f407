//! This machine's files and programs, the cache of remote files, and the user's secrets.

mod remote;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Limit, Limits, input};
use caulk_fetch::Cache;
use caulk_secrets::Secrets;

pub use self::remote::is_remote;
use crate::{Command, FetchFailure, Kind, Outside};

/// Takes warnings and notes, from any thread.
pub type Reporter = Arc<dyn Fn(Diagnostic) + Send + Sync>;

pub struct Machine {
    pub cache: Arc<Cache>,
    pub secrets: Arc<Secrets>,
    pub limits: Limits,
    /// Secrets are hidden before a message reaches the reporter.
    pub reporter: Reporter,
}

impl Machine {
    /// The checkout or the download that a remote address leads into, and the path that it means.
    pub fn fetch_whole(&self, address: &str) -> Result<(PathBuf, PathBuf), FetchFailure> {
        let (fetched, path) = remote::fetch(address, &self.cache, &self.limits)?;
        fetched.warnings.into_iter().for_each(|warning| self.report(warning));
        Ok((fetched.path, path))
    }
}

impl Outside for Machine {
    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        bounded(input::open(path)?, limit)
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        fs::metadata(path).ok().map(|found| if found.is_dir() { Kind::Folder } else { Kind::File })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        fs::read_dir(folder)?.map(|entry| entry.map(name)).collect()
    }

    fn report(&self, diagnostic: Diagnostic) {
        (self.reporter)(self.secrets.mask().diagnostic(diagnostic));
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| crate::clean(path))
    }

    fn run(&self, command: &Command<'_>, limit: Limit) -> Result<Vec<u8>, Diagnostic> {
        let Command { program, arguments, folder, env, input } = *command;
        let failed = |error: io::Error| Diagnostic::error(format!("cannot run {program}: {error}"));
        let path = if program.contains('/') { folder.join(program) } else { program.into() };
        let process = duct::cmd(path.into_os_string(), arguments)
            .dir(folder)
            .full_env(env.iter().cloned())
            .stdin_bytes(input)
            .stderr_capture()
            .unchecked()
            .reader()
            .map_err(failed)?;
        let output = bounded(&process, limit).map_err(failed)?;
        if output.len() > limit.value {
            _ = process.kill();
            return Err(limit.exceeded().context(program));
        }
        match process.try_wait().map_err(failed)? {
            Some(end) if !end.status.success() => {
                let said = String::from_utf8_lossy(&end.stderr);
                let message = format!("{program} ended with {}\n{said}", end.status);
                Err(Diagnostic::error(message.trim_end()))
            }
            _ => Ok(output),
        }
    }

    fn fetch(&self, address: &str) -> Result<PathBuf, FetchFailure> {
        self.fetch_whole(address).map(|(_, path)| path)
    }

    fn secrets(&self) -> Result<&Secrets, Diagnostic> {
        Ok(&self.secrets)
    }
}

fn bounded(reader: impl Read, limit: Limit) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take((limit.value as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}
