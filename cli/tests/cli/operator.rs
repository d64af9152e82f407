//! A user with an empty home and a folder to work in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub(crate) struct Operator(TempDir);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A path from the top of the project. Tests start in `cli`.
pub(crate) fn in_project(path: &str) -> PathBuf {
    Path::new("..").join(path)
}

impl Operator {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, text))
            .expect("a written file");
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).expect(path)
    }

    pub(crate) fn try_run(&self, arguments: &[&str]) -> Outcome {
        let output =
            Command::new(fs::canonicalize(env!("CARGO_BIN_EXE_caulk")).expect("the binary"))
                .args(arguments)
                .current_dir(self.0.path())
                .env_clear()
                .envs([("HOME", self.0.path()), ("CAULK_HOME", &self.path("home"))])
                .env("CAULK_OFFLINE", "1")
                .stdin(Stdio::null())
                .output()
                .expect("caulk starts");
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { code: output.status.code(), stdout, stderr }
    }

    /// Its stdout, once it has succeeded.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let outcome = self.try_run(arguments);
        assert_eq!(outcome.code, Some(0), "{arguments:?}: {outcome:#?}");
        outcome.stdout
    }
}
