//! A shell on this machine.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags};

use crate::error::{HostError, Result};
use crate::host::Transport;
use crate::shell::{Process, REQUEST_LOOP, Shell, Stream, wait_for};

/// How long a shell whose pipes are closed gets to exit by itself.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct ThisMachine {
    path: Option<(String, String)>,
}

impl ThisMachine {
    pub(crate) fn new(env: &[(String, String)]) -> Self {
        Self { path: env.iter().rfind(|(key, _)| key == "PATH").cloned() }
    }
}

impl Transport for ThisMachine {
    fn open_shell(&mut self) -> Result<Shell> {
        let child = Child::start(self.path.clone())
            .map_err(|error| HostError::failed(format!("cannot start /bin/sh: {error}")))?;
        Ok(Shell::new(Box::new(child)))
    }
}

struct Child {
    stdin: Option<PipeWriter>,
    stdout: PipeReader,
    stderr: PipeReader,
    handle: duct::Handle,
}

impl Child {
    fn start(env: Option<(String, String)>) -> io::Result<Self> {
        let (its_stdin, stdin) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        let (stderr, its_stderr) = io::pipe()?;
        for ours in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
            fcntl(ours, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let handle = duct::cmd!("/bin/sh", "-c", REQUEST_LOOP)
            .full_env(env)
            .stdin_file(its_stdin)
            .stdout_file(its_stdout)
            .stderr_file(its_stderr)
            .unchecked()
            .start()?;
        Ok(Self { stdin: Some(stdin), stdout, stderr, handle })
    }
}

impl Process for Child {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize> {
        match stream {
            Stream::Stdout => self.stdout.read(buffer),
            Stream::Stderr => self.stderr.read(buffer),
        }
    }

    fn wait(&mut self, writing: bool, other: Option<BorrowedFd<'_>>) -> io::Result<()> {
        let outputs = [self.stdout.as_fd(), self.stderr.as_fd()].into_iter().chain(other);
        let outputs = outputs.map(|pipe| PollFd::new(pipe, PollFlags::POLLIN));
        let input = self.stdin.iter().filter(|_| writing);
        let input = input.map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        wait_for(&mut input.chain(outputs).collect::<Vec<_>>(), Duration::MAX).map(drop)
    }

    fn close_input(&mut self) -> io::Result<()> {
        self.stdin = None;
        Ok(())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stdin = None;
        if !matches!(self.handle.wait_timeout(EXIT_TIMEOUT), Ok(Some(_))) {
            _ = self.handle.kill();
        }
    }
}
