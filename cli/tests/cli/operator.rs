//! A user with an empty home and a folder to work in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::terminal::Terminal;

pub(crate) struct Operator(TempDir);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cap {
    /// Of address space.
    pub(crate) mebibytes: u64,
    pub(crate) cpu_seconds: u64,
}

fn binary() -> PathBuf {
    fs::canonicalize(env!("CARGO_BIN_EXE_caulk")).expect("the binary")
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
        self.finish(Command::new(binary()).env_clear().args(arguments))
    }

    /// The system ends a run that passes its cap, which then has no exit code.
    pub(crate) fn try_run_capped(
        &self,
        cap: Cap,
        settings: &[(&str, String)],
        arguments: &[&str],
    ) -> Outcome {
        let (kibibytes, seconds) = (cap.mebibytes << 10, cap.cpu_seconds);
        let script =
            format!(r#"ulimit -c 0 && ulimit -v {kibibytes} && ulimit -t {seconds} && exec "$@""#);
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().envs(settings.iter().cloned());
        self.finish(shell.args(["-c", &script, "sh"]).arg(binary()).args(arguments))
    }

    /// Runs a line of `sh`, in which `caulk` is the binary.
    pub(crate) fn shell(&self, line: &str) -> Outcome {
        let script = format!("caulk() {{ \"$0\" \"$@\"; }}\n{line}");
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().env("PATH", "/usr/bin:/bin");
        self.finish(shell.args(["-ec", &script]).arg(binary()))
    }

    /// Starts `caulk WORDS` on a terminal. They are split at spaces.
    pub(crate) fn at_terminal(&self, words: &str) -> Terminal {
        let mut command = Command::new(binary());
        self.at_home(command.env_clear().args(words.split(' ')));
        Terminal::start(command)
    }

    fn at_home<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .current_dir(self.0.path())
            .envs([("HOME", self.0.path()), ("CAULK_HOME", &self.path("home"))])
            .env("CAULK_OFFLINE", "1")
    }

    fn finish(&self, command: &mut Command) -> Outcome {
        let output = self.at_home(command).stdin(Stdio::null()).output().expect("caulk starts");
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
