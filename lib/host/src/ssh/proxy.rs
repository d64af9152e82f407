//! Reaches a server through the program that `ProxyCommand` names.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::client::lock;

const STDERR_TAIL_BYTES: usize = 1024;
const EXIT_TIMEOUT: Duration = Duration::from_millis(200);

/// The program is ended when this is dropped.
pub(super) struct Proxy {
    handle: duct::Handle,
    stderr_tail: Arc<Mutex<Vec<u8>>>,
}

impl Proxy {
    /// Also returns the socket that is the program's input and output.
    pub(super) fn start(command: &str) -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        let (mut stderr, its_stderr) = io::pipe()?;
        // After Ctrl-C, caulk still needs the link to end its run in order.
        let handle = duct::cmd!("/bin/sh", "-c", format!("trap '' INT; exec {command}"))
            .stdin_file(theirs.try_clone()?)
            .stdout_file(theirs)
            .stderr_file(its_stderr)
            .unchecked()
            .start()?;
        let stderr_tail = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&stderr_tail);
        thread::Builder::new().name("proxy".to_owned()).spawn(move || {
            let mut buffer = [0; STDERR_TAIL_BYTES];
            while let Ok(count @ 1..) = stderr.read(&mut buffer) {
                let mut tail = lock(&shared);
                tail.extend(&buffer[..count]);
                let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
                tail.drain(..excess);
            }
        })?;
        Ok((Self { handle, stderr_tail }, ours.into()))
    }

    /// The end of what the program has written to its standard error.
    pub(super) fn complaint(&self) -> String {
        thread::sleep(EXIT_TIMEOUT);
        String::from_utf8_lossy(&lock(&self.stderr_tail)).trim().to_owned()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Ok(None) = self.handle.try_wait() {
            for pid in self.handle.pids() {
                _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGHUP);
            }
        }
        if !matches!(self.handle.wait_timeout(EXIT_TIMEOUT), Ok(Some(_))) {
            _ = self.handle.kill();
        }
    }
}
