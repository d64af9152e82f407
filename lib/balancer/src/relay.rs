//! Copies bytes both ways between a client and a backend.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use socket2::{SockRef, TcpKeepalive};

use crate::backend::{Backend, BackendConnection, Health};

const BUFFER_BYTES: usize = 64 << 10;
/// How often an idle connection looks at its backend's state.
const TICK_MILLISECONDS: u16 = 500;
/// The peer's kernel answers keepalives however slow its programs are. Five unanswered ones end a
/// connection.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(3))
    .with_interval(Duration::from_secs(1))
    .with_retries(5);
/// How long a silent backend may leave data unacknowledged.
const SILENT_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a backend that is not ready keeps its connections. An API server whose etcd is down
/// still answers a kubelet's pings, and after 40 s without a heartbeat that node's Pods get no
/// traffic.
const NOT_READY_GRACE: Duration = Duration::from_secs(10);

/// Relays until both sides have closed, one has failed, or the client should reconnect to a
/// healthier one of `choices`. An idle connection is never closed for being idle.
pub(crate) fn relay(
    client: &TcpStream,
    link: &BackendConnection,
    choices: &[Arc<Backend>],
) -> io::Result<()> {
    let BackendConnection { socket: server, backend } = link;
    for socket in [client, server] {
        socket.set_nonblocking(true)?;
        socket.set_nodelay(true)?;
        SockRef::from(socket).set_tcp_keepalive(&KEEPALIVE)?;
    }
    let mut flows = [Flow::new(client, server), Flow::new(server, client)];
    let mut was_silent = false;
    let mut last_ready = Instant::now();
    while !backend.is_retired() {
        if backend.health() != Health::NotReady {
            last_ready = Instant::now();
        } else if last_ready.elapsed() > NOT_READY_GRACE
            && choices.iter().any(|it| it.health() == Health::Up)
        {
            break;
        }
        // TCP sends no keepalive while data is unacknowledged, and retransmits for a quarter of an
        // hour. The timeout is set only for a silent backend, since it would also cut off a server
        // that reads slowly.
        let is_silent = backend.health() == Health::Silent;
        if std::mem::replace(&mut was_silent, is_silent) != is_silent {
            SockRef::from(server).set_tcp_user_timeout(is_silent.then_some(SILENT_TIMEOUT))?;
        }
        let mut waits: Vec<_> = flows.iter().filter_map(Flow::wait).collect();
        if waits.is_empty() {
            break;
        }
        match poll(&mut waits, TICK_MILLISECONDS) {
            // A side that has closed is not polled, so its socket is checked for an error here.
            Ok(0) => client.take_error()?.or(server.take_error()?).map_or(Ok(()), Err)?,
            Ok(_) | Err(Errno::EINTR) => flows.iter_mut().try_for_each(Flow::advance)?,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// The copying in one direction.
struct Flow<'a> {
    from: &'a TcpStream,
    to: &'a TcpStream,
    buffer: Vec<u8>,
    unsent: Range<usize>,
    has_ended: bool,
}

impl<'a> Flow<'a> {
    fn new(from: &'a TcpStream, to: &'a TcpStream) -> Self {
        Self { from, to, buffer: vec![0; BUFFER_BYTES], unsent: 0..0, has_ended: false }
    }

    fn wait(&self) -> Option<PollFd<'a>> {
        let (socket, event) = match self.unsent.is_empty() {
            true => (self.from, PollFlags::POLLIN),
            false => (self.to, PollFlags::POLLOUT),
        };
        (!self.has_ended).then(|| PollFd::new(socket.as_fd(), event))
    }

    fn advance(&mut self) -> io::Result<()> {
        if self.unsent.is_empty() && !self.has_ended {
            match self.from.read(&mut self.buffer) {
                Ok(0) => {
                    self.has_ended = true;
                    _ = self.to.shutdown(Shutdown::Write);
                }
                Ok(count) => self.unsent = 0..count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        if !self.unsent.is_empty() && !self.has_ended {
            match self.to.write(&self.buffer[self.unsent.clone()]) {
                Ok(count) => self.unsent.start += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // The receiver has gone, but what it sent before must still be passed on the other
                // way.
                Err(_) => self.has_ended = true,
            }
        }
        Ok(())
    }
}
