//! What a finished command did, and assertions that show all of it when they fail.

use std::fmt;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::thread;

#[derive(Clone, Debug)]
pub struct Outcome {
    command: String,
    /// None if a signal ended the command.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs a command to its end, with nothing to read.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    #[track_caller]
    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child = spawn(command.stdin(Stdio::piped()));
        let mut stdin = child.stdin.take().expect("a piped stdin");
        thread::scope(|scope| {
            // A command is free to end without reading.
            scope.spawn(move || stdin.write_all(input).ok());
            Self::of_child(describe(command), child)
        })
    }

    pub(crate) fn of_child(command: String, child: Child) -> Self {
        let output = child.wait_with_output().expect("the command's output");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Self { command, code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit status {code}\n{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Exit status 1, which is neither wrong usage nor a crash.
    #[track_caller]
    pub fn fails(self) -> Self {
        self.exits(1)
    }

    /// Stdout holds this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    /// Either stream holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.holds(text), "expected {text:?} in the output\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.holds(text), "did not expect {text:?} in the output\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON on stdout: {error}\n{self}"),
        }
    }

    fn holds(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        let end =
            code.map_or("killed by a signal".to_owned(), |code| format!("exit status {code}"));
        write!(f, "$ {command}\n{end}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

/// Starts a command with its output captured.
#[track_caller]
pub(crate) fn spawn(command: &mut Command) -> Child {
    match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot start {:?}: {error}; run e2e/setup", command.get_program()),
    }
}

pub(crate) fn describe(command: &Command) -> String {
    let program = command.get_program().display().to_string();
    command.get_args().fold(program, |line, argument| format!("{line} {argument:?}"))
}

/// The trimmed stdout of a command that must succeed.
#[track_caller]
pub(crate) fn stdout_of(command: &mut Command) -> String {
    Outcome::of(command).succeeds().stdout.trim().to_owned()
}
