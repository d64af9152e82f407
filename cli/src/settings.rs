//! What caulk takes from its own environment. Libraries get these as arguments.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits};
use caulk_secrets::Secrets;
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::registry::Access;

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

    /// The folder that holds a folder of logs for each cluster. They outlast its record.
    pub(crate) fn logs(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.root("XDG_STATE_HOME", ".local/state")?.join("logs"))
    }

    /// The folder of the logins at registries.
    pub(crate) fn logins(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.root("XDG_STATE_HOME", ".local/state")?.join("logins"))
    }

    /// The folders of the store, the records, the logs and the logins. No image may include them,
    /// and no output may overwrite their files.
    pub(crate) fn own_folders(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        Ok(vec![self.images()?, self.clusters()?, self.logs()?, self.logins()?])
    }

    /// The file that a Clusterfile means by a path that may start with `~/`.
    pub(crate) fn expand_home(&self, path: &str) -> PathBuf {
        let in_home = self.home.as_ref().zip(Path::new(path).strip_prefix("~").ok());
        in_home.map_or_else(|| path.into(), |(home, rest)| home.join(rest))
    }

    /// The folder of remote files and git checkouts.
    pub(crate) fn cache(&self) -> Option<PathBuf> {
        Some(self.root("XDG_CACHE_HOME", ".cache").ok()?.join("remote"))
    }

    /// The user's keys and secret stores.
    pub(crate) fn secrets(&self) -> Result<Arc<Secrets>, Diagnostic> {
        Ok(Arc::new(Secrets::new(caulk_secrets::Settings {
            env: variables().into_iter().collect(),
            limits: self.limits,
            http: Access::default().http()?,
            ..Default::default()
        })))
    }

    fn root(&self, xdg_variable: &str, xdg_default: &str) -> Result<PathBuf, Diagnostic> {
        let xdg = || folder(xdg_variable).or_else(|| Some(self.home.as_ref()?.join(xdg_default)));
        folder("CAULK_HOME").or_else(|| Some(xdg()?.join("caulk"))).ok_or_else(|| {
            Diagnostic::error("caulk has nowhere to keep images and records: HOME is not set")
                .help("set CAULK_HOME to a folder")
        })
    }
}

/// The environment variables whose name and value are valid UTF-8.
pub(crate) fn variables() -> Vec<(String, String)> {
    let as_text = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    env::vars_os().filter_map(as_text).collect()
}

/// The folder that a variable names, unless it is unset or empty.
pub(crate) fn folder(variable: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(variable)?).ok()
}

/// Huge pages save `kustomize build` its page faults, but in a command with many threads they add
/// half to the memory. Only memory is lost if the kernel refuses.
pub(crate) fn avoid_huge_pages() {
    _ = prctl::set_thp_disable(true);
}

/// Raises the limit on open files, which is usually 1,024, as far as is useful, and returns it.
pub(crate) fn allow_many_files() -> u64 {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return 1024 };
    let raised = soft.max(hard.min(1 << 16));
    setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised)
}

/// How many clients a server takes at once. Each needs a thread and two file descriptors, and a
/// third is left spare.
pub(crate) fn most_connections() -> usize {
    (allow_many_files() / 3).min(2048) as usize
}
