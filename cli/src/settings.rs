//! What caulk takes from its own environment. Libraries get these as arguments.

use std::env;
use std::path::{self, PathBuf};

use caulk_base::{Diagnostic, Limits};

pub(crate) struct Settings {
    pub(crate) limits: Limits,
    /// The user's home folder, where there is one.
    pub(crate) home: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn from_environment() -> Result<Self, Diagnostic> {
        let limits = Limits::from_settings(|name| env::var(name).ok())?;
        Ok(Self { limits, home: folder("HOME") })
    }

    /// The image store.
    pub(crate) fn images(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.root("XDG_DATA_HOME", ".local/share")?.join("images"))
    }

    /// The folder that holds a folder for each cluster.
    pub(crate) fn clusters(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.root("XDG_STATE_HOME", ".local/state")?.join("clusters"))
    }

    /// The folder of the logins at registries.
    pub(crate) fn logins(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.root("XDG_STATE_HOME", ".local/state")?.join("logins"))
    }

    /// The folder of remote files and git checkouts.
    pub(crate) fn cache(&self) -> Option<PathBuf> {
        Some(self.root("XDG_CACHE_HOME", ".cache").ok()?.join("remote"))
    }

    fn root(&self, xdg_variable: &str, xdg_default: &str) -> Result<PathBuf, Diagnostic> {
        let xdg = || folder(xdg_variable).or_else(|| Some(self.home.as_ref()?.join(xdg_default)));
        folder("CAULK_HOME").or_else(|| Some(xdg()?.join("caulk"))).ok_or_else(|| {
            Diagnostic::error("caulk has nowhere to keep images and records: HOME is not set")
                .help("set CAULK_HOME to a folder")
        })
    }
}

/// The folder that a variable names, unless it is unset or empty.
pub(crate) fn folder(variable: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(variable)?).ok()
}
