//! Runs the real binary as an operator with an empty home.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;

use crate::host::quote;
use crate::locate::caulk_binary;
use crate::outcome::{Outcome, describe, spawn};

const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// An operator's machine: its own `HOME` and `CAULK_HOME`, and nothing from the test's environment.
pub struct Caulk {
    folder: TempDir,
    waits_for_apps: AtomicBool,
}

impl Caulk {
    pub fn new() -> Self {
        let caulk = Self {
            folder: TempDir::new().expect("a temporary folder"),
            waits_for_apps: AtomicBool::new(false),
        };
        fs::create_dir(caulk.home()).expect("a home folder");
        caulk
    }

    /// Lets runs wait for their apps, as they do for users. Until this is called they do not, since
    /// nothing becomes ready on an API server that has no controllers.
    pub fn wait_for_apps(&self) {
        self.waits_for_apps.store(true, Ordering::Relaxed);
    }

    /// `HOME`, which is also the working folder.
    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// `CAULK_HOME`.
    pub fn state(&self) -> PathBuf {
        self.folder.path().join("caulk")
    }

    /// Writes a file under [`Self::home`]. One that starts with `#!` is executable.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let (file, content) = (self.home().join(name), content.as_ref());
        let mode = if content.starts_with(b"#!") { 0o755 } else { 0o644 };
        fs::create_dir_all(file.parent().expect("a parent folder")).expect("the file's folder");
        fs::write(&file, content).expect("a written file");
        fs::set_permissions(&file, Permissions::from_mode(mode)).expect("the file's mode");
        file
    }

    /// Builds an image from a Kubefile and other files, as names and contents.
    #[track_caller]
    pub fn build(&self, image: &str, kubefile: &str, files: &[(&str, &str)]) {
        let context = TempDir::with_prefix_in("image", self.home()).expect("a build folder");
        let context = context.path().to_string_lossy();
        self.write(&format!("{context}/Kubefile"), kubefile);
        for (name, content) in files {
            self.write(&format!("{context}/{name}"), content);
        }
        self.run_with("build -t", &[image, &context]).succeeds();
    }

    /// Runs `caulk WORDS`. They are split at white space, and no shell sees them.
    #[track_caller]
    pub fn run(&self, words: &str) -> Outcome {
        Outcome::of(&mut self.command(words))
    }

    /// As [`Self::run`], followed by arguments that are passed whole.
    #[track_caller]
    pub fn run_with(&self, words: &str, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(words).args(arguments))
    }

    /// As [`Self::run`], on a terminal at which `typed` is typed. All output comes as stdout.
    #[track_caller]
    pub fn run_at_terminal(&self, words: &str, typed: &str) -> Outcome {
        let binary = caulk_binary().display().to_string();
        let line = [binary.as_str()].into_iter().chain(words.split_whitespace());
        let line = line.map(quote).collect::<Vec<_>>().join(" ");
        let mut script = self.as_operator("script");
        script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).env("TERM", "xterm");
        Outcome::with_input(&mut script, typed.as_bytes())
    }

    /// As [`Self::run`], without waiting.
    #[track_caller]
    pub fn spawn(&self, words: &str) -> Running {
        let mut command = self.command(words);
        let child = spawn(command.stdin(Stdio::null()));
        Running { command: describe(&command), child: Some(child) }
    }

    /// The command that [`Self::run`] would run, to adjust and hand to [`Outcome::of`].
    pub fn command(&self, words: &str) -> Command {
        self.command_of(&caulk_binary(), words)
    }

    /// As [`Self::command`], for another release's binary.
    pub fn command_of(&self, binary: &Path, words: &str) -> Command {
        let mut command = self.as_operator(binary);
        command.args(words.split_whitespace());
        command
    }

    fn as_operator(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.home()).env_clear();
        command.env("PATH", PATH).env("HOME", self.home()).env("CAULK_HOME", self.state());
        // Whatever a test names, caulk must not dial it.
        command.env("CAULK_OFFLINE", "1");
        if !self.waits_for_apps.load(Ordering::Relaxed) {
            command.env("CAULK_NO_WAIT", "1");
        }
        command
    }
}

impl Default for Caulk {
    fn default() -> Self {
        Self::new()
    }
}

/// A caulk that is still running. Dropping it kills it with SIGKILL.
pub struct Running {
    command: String,
    child: Option<Child>,
}

impl Running {
    /// Waits for something that caulk should bring about, and fails if caulk ends first.
    #[track_caller]
    pub fn wait_until(mut self, what: &str, mut done: impl FnMut() -> bool) -> Self {
        let child = self.child.as_mut().expect("a running caulk");
        let mut ended = false;
        crate::wait_until(what, || {
            ended = child.try_wait().expect("caulk's status").is_some();
            ended || done()
        });
        assert!(!ended, "caulk ended before {what}\n{}", self.finish());
        self
    }

    pub fn finish(mut self) -> Outcome {
        Outcome::of_child(self.command.clone(), self.child.take().expect("a running caulk"))
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.as_mut().expect("a running caulk").try_wait().expect("its status").is_some()
    }

    /// Sends the signal of that name, such as `INT`. It must not have been seen to end.
    pub fn signal(&self, name: &str) {
        signal(self.child.as_ref().expect("a running caulk").id(), name);
    }

    pub fn kill(self) {
        drop(self);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

pub(crate) fn signal(id: u32, name: &str) {
    Outcome::of(Command::new("sh").args(["-c", &format!("kill -{name} {id}")])).succeeds();
}
