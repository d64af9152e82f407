//! A program that runs beside a test, and ends with it.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use crate::wait_until;

pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    /// Starts it, and waits until its output holds a whole line with `ready` in it.
    #[track_caller]
    pub fn start(command: &mut Command, ready: &str) -> Self {
        let log = NamedTempFile::new().expect("a log file");
        let output = || File::options().append(true).open(log.path()).expect("the log");
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn();
        let program = command.get_program().display();
        let child = child.unwrap_or_else(|error| panic!("{program}: {error}; run e2e/setup"));
        let mut daemon = Self { child, log };
        wait_until(&format!("{program} is ready"), || {
            let ended = daemon.child.try_wait().expect("its status").is_some();
            assert!(!ended, "{program} ended:\n{}", daemon.log());
            daemon.log().split_once(ready).is_some_and(|(_, rest)| rest.contains('\n'))
        });
        daemon
    }

    /// Both of its streams, so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).expect("the log")).into_owned()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
