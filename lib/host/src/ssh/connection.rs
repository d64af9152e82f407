//! An SSH session that has logged in, and its channels. No call here blocks inside libssh2, where
//! it could neither send a keepalive nor be stopped.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{Shutdown, shutdown};
use ssh2::{BlockDirections, Session};

use super::dial::NewSession;
use super::proxy::Proxy;
use crate::shell::{Process, Stream, ready, wait_for};

/// How often a silent host is sent a keepalive, and how many it may leave unanswered.
#[derive(Clone, Copy)]
pub(super) struct Keepalive {
    pub(super) interval: Duration,
    pub(super) misses: u32,
}

impl Default for Keepalive {
    fn default() -> Self {
        Self { interval: Duration::from_secs(15), misses: 3 }
    }
}

impl Keepalive {
    fn timeout(self) -> Duration {
        self.interval.saturating_mul(self.misses.saturating_add(1))
    }
}

pub(super) struct Connection {
    session: Session,
    socket: Arc<OwnedFd>,
    keepalive: Keepalive,
    _proxy: Option<Proxy>,
}

impl Connection {
    pub(super) fn new(opened: NewSession, keepalive: Keepalive) -> Arc<Self> {
        let NewSession { session, socket, proxy } = opened;
        // Keepalives break blocking reads and logins, so they are enabled only now. `wait` decides
        // when one is sent.
        session.set_blocking(false);
        session.set_keepalive(true, 1);
        Arc::new(Self { session, socket, keepalive, _proxy: proxy })
    }

    pub(super) fn exec(self: &Arc<Self>, command: &str) -> io::Result<Channel> {
        let mut channel = self.open_session()?;
        self.complete(|| channel.exec(command))?;
        Ok(self.wrap(channel))
    }

    pub(super) fn exec_in_terminal(self: &Arc<Self>, command: &str) -> io::Result<Channel> {
        let mut channel = self.open_session()?;
        self.complete(|| channel.request_pty("dumb", None, None))?;
        self.complete(|| channel.exec(command))?;
        Ok(self.wrap(channel))
    }

    fn open_session(&self) -> io::Result<ssh2::Channel> {
        let open = || self.complete(|| self.session.channel_session());
        // sshd may still count a channel that was closed a moment ago.
        match open() {
            Err(error) if error.kind() != io::ErrorKind::TimedOut => open(),
            opened => opened,
        }
    }

    fn wrap(self: &Arc<Self>, channel: ssh2::Channel) -> Channel {
        Channel { channel, terminal: None, connection: Arc::clone(self) }
    }

    pub(super) fn forward(self: &Arc<Self>, host: &str, port: u16) -> io::Result<Channel> {
        let channel = self.complete(|| self.session.channel_direct_tcpip(host, port, None))?;
        Ok(self.wrap(channel))
    }

    /// Repeats a non-blocking call until it completes.
    fn complete<T>(&self, mut call: impl FnMut() -> Result<T, ssh2::Error>) -> io::Result<T> {
        loop {
            match ready(self.attempt(|| Ok(call()?)))? {
                Some(value) => return Ok(value),
                None => self.wait(None, None)?,
            }
        }
    }

    /// Repeats a call while it has sent half a packet, since libssh2 can send no other until then.
    fn attempt<T>(&self, mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        loop {
            let result = call();
            let blocked = result.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock);
            let sending = matches!(
                self.session.block_directions(),
                BlockDirections::Outbound | BlockDirections::Both
            );
            if !(blocked && sending) {
                return result;
            }
            if !self.can_send(self.keepalive.timeout())? {
                return Err(self.give_up());
            }
        }
    }

    fn can_send(&self, timeout: Duration) -> io::Result<bool> {
        watch(&mut [PollFd::new(self.socket.as_fd(), PollFlags::POLLOUT)], timeout)
    }

    /// Shuts the socket and returns a timeout error. A session that has sent half a packet cannot
    /// be used again.
    fn give_up(&self) -> io::Error {
        _ = shutdown(self.socket.as_raw_fd(), Shutdown::Both);
        let seconds = self.keepalive.timeout().as_secs();
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("the host has not answered for {seconds} s"),
        )
    }

    /// Waits for the host, for `other` or for the deadline, and fails if the host falls silent.
    fn wait(
        &self,
        other: Option<(BorrowedFd<'_>, PollFlags)>,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        let watched = [(self.socket.as_fd(), PollFlags::POLLIN)].into_iter().chain(other);
        let mut events: Vec<_> = watched.map(|(fd, flags)| PollFd::new(fd, flags)).collect();
        for _ in 0..=self.keepalive.misses {
            let left =
                deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
            if watch(&mut events, left.min(self.keepalive.interval))? || left.is_zero() {
                return Ok(());
            }
            // libssh2 never finishes a keepalive that it could send only half of.
            if self.can_send(Duration::ZERO)? {
                self.session.keepalive_send()?;
            }
        }
        Err(self.give_up())
    }
}

/// Polls `events`, and fails if the first, which is the socket, has closed. libssh2 could otherwise
/// go on returning "try again" for ever.
fn watch(events: &mut [PollFd<'_>], timeout: Duration) -> io::Result<bool> {
    let happened = wait_for(events, timeout)?;
    match events.first().and_then(PollFd::revents) {
        Some(flags) if flags.intersects(PollFlags::POLLHUP | PollFlags::POLLERR) => {
            Err(io::ErrorKind::ConnectionReset.into())
        }
        _ => Ok(happened),
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.session.disconnect(None, "done", None);
        // With the socket shut, libssh2 frees its channels without waiting for their commands.
        _ = shutdown(self.socket.as_raw_fd(), Shutdown::Both);
    }
}

pub(super) struct Channel {
    channel: ssh2::Channel,
    /// The session in which the program runs, if that is not this one.
    terminal: Option<ssh2::Channel>,
    connection: Arc<Connection>,
}

impl Channel {
    pub(super) fn with_terminal(self, terminal: Self) -> Self {
        Self { terminal: Some(terminal.channel), ..self }
    }

    pub(super) fn write_line(&mut self, text: &str) -> io::Result<()> {
        let line = format!("{text}\n");
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            match ready(self.write(rest))? {
                Some(count) => rest = &rest[count..],
                None => self.wait(true, None)?,
            }
        }
        Ok(())
    }

    /// Like [`Process::wait`], but also returns for the events of `other` and at the deadline.
    pub(super) fn wait_with(
        &self,
        writing: bool,
        other: Option<(BorrowedFd<'_>, PollFlags)>,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        // Any libssh2 call may already have read the awaited data from the socket, so its buffers
        // are checked first.
        let readable = self.channel.read_window().available > 0 || self.channel.eof();
        let writable = self.channel.write_window().remaining > 0;
        if readable || (writing && writable) {
            return Ok(());
        }
        self.connection.wait(other, deadline)
    }
}

impl Process for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match ready(self.connection.attempt(|| self.channel.write(bytes)))? {
                Some(count) if count > 0 => return Ok(count),
                // If the window has room, only a key exchange can be blocking the write.
                None if self.channel.write_window().remaining > 0 => {
                    self.connection.wait(None, None)?
                }
                _ => return Err(io::ErrorKind::WouldBlock.into()),
            }
        }
    }

    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize> {
        let mut source = match stream {
            Stream::Stdout => self.channel.stream(0),
            Stream::Stderr => self.channel.stderr(),
        };
        match self.connection.attempt(|| source.read(buffer))? {
            // libssh2 reports an end on one stream while the other still has output.
            0 if self.channel.read_window().available > 0 => Err(io::ErrorKind::WouldBlock.into()),
            count => Ok(count),
        }
    }

    fn wait(&mut self, writing: bool, other: Option<BorrowedFd<'_>>) -> io::Result<()> {
        self.wait_with(writing, other.map(|fd| (fd, PollFlags::POLLIN)), None)
    }

    fn close_input(&mut self) -> io::Result<()> {
        self.connection.complete(|| self.channel.send_eof())
    }

    /// Closes the channel, since sshd allows a connection only so many at once.
    fn release(&mut self) {
        for channel in [&mut self.channel].into_iter().chain(&mut self.terminal) {
            _ = self.connection.complete(|| channel.close());
        }
    }
}
