//! Tunnels a connection through a bastion. libssh2 needs a socket, so a thread copies between a
//! socket pair and the bastion's channel.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};

use super::connection::Channel;
use crate::shell::{Process, Stream, ready, wait_for};

const BUFFER_BYTES: usize = 64 * 1024;
const RETRY: Duration = Duration::from_millis(100);

/// The thread ends when either side does, and the other side then sees its connection close.
pub(super) fn socket_for(channel: Channel) -> io::Result<OwnedFd> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    thread::Builder::new().name("bastion".to_owned()).spawn(move || pump(channel, &ours))?;
    Ok(theirs.into())
}

fn pump(mut channel: Channel, mut socket: &UnixStream) -> io::Result<()> {
    let mut outward = Buffer::new();
    let mut inward = Buffer::new();
    loop {
        let moved = outward.fill(|buffer| socket.read(buffer))?
            | outward.drain(|bytes| channel.write(bytes))?
            | inward.fill(|buffer| channel.read(Stream::Stdout, buffer))?
            | inward.drain(|bytes| socket.write(bytes))?;
        if !moved {
            let mut events = PollFlags::empty();
            events.set(PollFlags::POLLIN, outward.is_empty());
            events.set(PollFlags::POLLOUT, !inward.is_empty());
            if inward.is_empty() {
                channel.wait_with(!outward.is_empty(), Some((socket.as_fd(), events)), None)?;
            } else {
                // The bastion's socket is not polled here, since its unread data would end the wait
                // at once.
                wait_for(&mut [PollFd::new(socket.as_fd(), events)], RETRY)?;
            }
        }
    }
}

/// The bytes in transit in one direction. `fill` and `drain` return whether any moved.
struct Buffer {
    bytes: Vec<u8>,
    waiting: Range<usize>,
}

impl Buffer {
    fn new() -> Self {
        Self { bytes: vec![0; BUFFER_BYTES], waiting: 0..0 }
    }

    fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    fn fill(&mut self, read: impl FnOnce(&mut [u8]) -> io::Result<usize>) -> io::Result<bool> {
        if !self.is_empty() {
            return Ok(false);
        }
        match ready(read(&mut self.bytes))? {
            Some(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => self.waiting = 0..count.unwrap_or(0),
        }
        Ok(!self.is_empty())
    }

    fn drain(&mut self, write: impl FnOnce(&[u8]) -> io::Result<usize>) -> io::Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let count = ready(write(&self.bytes[self.waiting.clone()]))?.unwrap_or(0);
        self.waiting.start += count;
        Ok(count > 0)
    }
}
