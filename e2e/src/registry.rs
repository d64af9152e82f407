//! Real registries on a free port of the loopback address.

use std::fmt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Caulk, Daemon, Outcome};

const LOOPBACK: &str = "127.0.0.1:";
const PASSWORDS: &str = "htpasswd";

/// Displays as its address and port.
pub struct Registry {
    pub daemon: Daemon,
    pub port: u16,
}

impl Registry {
    /// Debian's docker-registry, which keeps its images in `folder`.
    pub fn debian(folder: &Path) -> Self {
        Self::debian_with(folder, |_| {})
    }

    /// As [`Self::debian`], after `adjust` has changed its configuration.
    pub fn debian_with(folder: &Path, adjust: impl FnOnce(&mut Value)) -> Self {
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": folder}},
            "http": {"addr": format!("{LOOPBACK}0"), "secret": "test"},
        });
        adjust(&mut config);
        let file = tempfile::NamedTempFile::new().expect("a configuration file");
        std::fs::write(&file, config.to_string()).expect("a written configuration");
        Self::start(Command::new("docker-registry").arg("serve").arg(file.path()))
    }

    /// As [`Self::debian`], for the users and passwords that [`Self::admit`] has given it.
    pub fn debian_behind_login(folder: &Path, user: &str, password: &str) -> Self {
        Self::admit(folder, user, password);
        Self::debian_with(folder, |config| {
            config["auth"]["htpasswd"] = json!({"realm": "site", "path": folder.join(PASSWORDS)});
        })
    }

    /// Makes this the only login of the registry in `folder`, which notices that as it runs.
    pub fn admit(folder: &Path, user: &str, password: &str) {
        std::fs::create_dir_all(folder).expect("the registry's folder");
        let mut htpasswd = Command::new("htpasswd");
        htpasswd.arg("-Bbc").arg(folder.join(PASSWORDS)).args([user, password]);
        Outcome::of(&mut htpasswd).succeeds();
    }

    /// `caulk registry serve` with these further words.
    pub fn caulk(caulk: &Caulk, words: &str) -> Self {
        Self::start(&mut caulk.command(&format!("registry serve --port 0 {words}")))
    }

    fn start(command: &mut Command) -> Self {
        let daemon = Daemon::start(command, LOOPBACK);
        let log = daemon.log();
        let after = log.split(LOOPBACK).nth(1).unwrap_or_default();
        let port = after.split(|c: char| !c.is_ascii_digit()).next().and_then(|it| it.parse().ok());
        Self { daemon, port: port.unwrap_or_else(|| panic!("no port in {log}")) }
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{LOOPBACK}{}", self.port)
    }
}
