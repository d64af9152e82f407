//! A wish to stop, which wakes every thread that waits for a host.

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
        // A socket that is full has been written to.
        _ = (&self.0.1).write(&[1]);
    }

    /// Any byte written here is a request, which a signal handler can make.
    pub fn trigger(&self) -> io::Result<UnixStream> {
        self.0.1.try_clone()
    }

    pub fn is_requested(&self) -> bool {
        self.comes_within(Duration::ZERO)
    }

    /// Sleeps for that long at most.
    pub fn comes_within(&self, time: Duration) -> bool {
        wait_for(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], time).unwrap_or(false)
    }
}

impl AsFd for Stop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.0.as_fd()
    }
}
