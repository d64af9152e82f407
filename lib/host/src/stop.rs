//! A request to stop, which wakes every thread that is waiting for a host.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};

use crate::shell::wait_for;

/// A socket that is written to and never read, so that it can be polled beside a connection.
#[derive(Clone)]
pub struct Stop(Arc<(UnixStream, UnixStream)>);

impl Stop {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        writer.set_nonblocking(true)?;
        Ok(Self(Arc::new((reader, writer))))
    }

    pub fn request(&self) {
        // The error is ignored: if the socket is full, a request has already been made.
        _ = (&self.0.1).write(&[1]);
    }

    /// A socket on which any byte written is a request to stop, for use by a signal handler.
    pub fn trigger(&self) -> io::Result<UnixStream> {
        self.0.1.try_clone()
    }

    pub fn is_requested(&self) -> bool {
        self.comes_within(Duration::ZERO)
    }

    /// Waits at most `time` for a request to stop, and returns whether one came.
    pub fn comes_within(&self, time: Duration) -> bool {
        wait_for(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], time).unwrap_or(false)
    }
}

impl AsFd for Stop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.0.as_fd()
    }
}
