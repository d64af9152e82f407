//! Starts helm and collects what it says.

use std::io::{self, BufRead, BufReader};
use std::path::{self, PathBuf};
use std::sync::OnceLock;
use std::thread;

use crate::{Call, HelmError, Version};

/// The helm executable. Threads can share it.
#[derive(Clone, Debug)]
pub struct Helm {
    program: String,
    version: OnceLock<Version>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Default for Helm {
    fn default() -> Self {
        Self::new("helm")
    }
}

impl Helm {
    /// A name to find in `PATH`, or a path from the folder that caulk runs in.
    pub fn new(program: impl Into<String>) -> Self {
        Self { program: program.into(), version: OnceLock::new() }
    }

    /// Runs `helm version` once and remembers the answer. helm 2 is refused.
    pub fn version(&self) -> Result<Version, HelmError> {
        if let Some(version) = self.version.get() {
            return Ok(*version);
        }
        let said = self.run(&Call::new(["version", "--short"]))?.stdout;
        match Version::find(&said) {
            Some(version) if version.major >= 3 => Ok(*self.version.get_or_init(|| version)),
            _ => Err(HelmError::Unusable {
                cause: format!("{} gives its version as `{}`", self.program, said.trim()),
            }),
        }
    }

    pub fn run(&self, call: &Call) -> Result<Output, HelmError> {
        let ended = self.command(call).stdout_capture().stderr_capture().run();
        let ended = ended.map_err(|error| HelmError::not_started(&self.program, &error))?;
        outcome(
            ended.status.code(),
            Output { stdout: text(ended.stdout), stderr: text(ended.stderr) },
        )
    }

    /// Like [`Self::run`], and shows each line of either stream as helm prints it.
    pub fn run_live(&self, call: &Call, show: &(dyn Fn(&str) + Sync)) -> Result<Output, HelmError> {
        let attempt = || {
            let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
            // The command is dropped here. That closes caulk's ends of the pipes, so that reading
            // stops when helm exits.
            let child =
                self.command(call).stdout_file(stdout_end).stderr_file(stderr_end).start()?;
            let output = thread::scope(|scope| {
                let stderr = scope.spawn(|| relay(stderr, show));
                Output { stdout: relay(stdout, show), stderr: stderr.join().unwrap_or_default() }
            });
            Ok((child.wait()?.status.code(), output))
        };
        let (code, output) =
            attempt().map_err(|error| HelmError::not_started(&self.program, &error))?;
        outcome(code, output)
    }

    fn command(&self, call: &Call) -> duct::Expression {
        let is_path = self.program.contains('/');
        let path: Option<PathBuf> = is_path.then(|| path::absolute(&self.program).ok()).flatten();
        let program = path.map_or_else(|| self.program.clone().into(), PathBuf::into_os_string);
        let mut command = duct::cmd(program, &call.arguments).unchecked();
        // With duct the first setting of a name wins.
        for (name, value) in call.env.iter().rev() {
            command = command.env(name, value);
        }
        if let Some(folder) = &call.folder {
            command = command.dir(folder);
        }
        match &call.input {
            Some(bytes) => command.stdin_bytes(bytes.clone()),
            None => command.stdin_null(),
        }
    }
}

fn outcome(code: Option<i32>, output: Output) -> Result<Output, HelmError> {
    if code == Some(0) { Ok(output) } else { Err(HelmError::Failed { code, output }) }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn relay(stream: io::PipeReader, show: &(dyn Fn(&str) + Sync)) -> String {
    let mut all = String::new();
    for line in BufReader::new(stream).split(b'\n').map_while(Result::ok).map(text) {
        show(&line);
        all.extend([&line, "\n"]);
    }
    all
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    fn script(line: &str) -> Call {
        Call::new(["-c", line])
    }

    #[test]
    fn input_env_and_folder_reach_the_program() {
        let call =
            script("cat; echo $A; pwd").input("hush ").env("A", "1").env("A", "2").folder("/");
        assert_eq!(Helm::new("sh").run(&call).unwrap().stdout, "hush 2\n/\n");
        assert!(!call.to_string().contains("hush"));
    }

    #[test]
    fn live_lines_are_shown_and_kept() {
        let seen = Mutex::new(Vec::new());
        let call = script("echo out; echo 'Error: no chart' >&2; exit 3");
        let show = |line: &str| seen.lock().unwrap().push(line.to_owned());
        let error = Helm::new("sh").run_live(&call, &show).unwrap_err();
        assert_eq!(error.to_string(), "no chart");
        assert!(
            matches!(error, HelmError::Failed { code: Some(3), output } if output.stdout == "out\n")
        );
        assert_eq!(seen.lock().unwrap().len(), 2);
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = Helm::new("no-such-helm").version().unwrap_err();
        assert_eq!(error.to_string(), "no-such-helm is not in PATH");
    }
}
