//! A running program whose streams never block.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollTimeout, poll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// Reads and writes fail with `WouldBlock` where they would have to wait.
pub(crate) trait Process: Send {
    /// After `WouldBlock`, the next write must offer the same bytes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize>;

    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize>;

    /// Waits until a read, or a write if `writing`, is worth trying, or `other` can be read. It may
    /// return early.
    fn wait(&mut self, writing: bool, other: Option<BorrowedFd<'_>>) -> io::Result<()>;

    fn close_input(&mut self) -> io::Result<()>;

    /// Frees the remote resources of a program that is exiting.
    fn release(&mut self) {}
}

/// Turns a `WouldBlock` or `Interrupted` error into `None`.
pub(crate) fn ready<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    match result {
        Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => Ok(None),
        result => result.map(Some),
    }
}

/// Polls `events`, and returns whether any happened in time.
pub(crate) fn wait_for(events: &mut [PollFd<'_>], timeout: Duration) -> io::Result<bool> {
    loop {
        match poll(events, PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX)) {
            Err(Errno::EINTR) => {}
            happened => return Ok(happened? > 0),
        }
    }
}
