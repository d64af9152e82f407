//! One port that clients connect to.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use caulk_base::Diagnostic;
use socket2::{Domain, Socket, Type};

use crate::Event;
use crate::backend::Backend;

const BACKLOG: i32 = 4096;

#[derive(Default)]
pub(crate) struct Listener {
    pub(crate) backends: Vec<Arc<Backend>>,
    socket: Option<TcpListener>,
    has_reported_error: bool,
}

impl Listener {
    pub(crate) fn socket(&self) -> Option<&TcpListener> {
        self.socket.as_ref()
    }

    /// Starts listening unless it already is, and returns an event if there is something new to
    /// report.
    pub(crate) fn open(&mut self, address: SocketAddr) -> Option<Event> {
        if self.socket.is_some() {
            return None;
        }
        match listen(address) {
            Ok(socket) => {
                self.socket = Some(socket);
                Some(Event::Listening(address))
            }
            Err(_) if self.has_reported_error => None,
            Err(error) => {
                self.has_reported_error = true;
                let trouble = Diagnostic::error(format!("cannot listen on {address}: {error}"));
                Some(Event::Trouble(trouble.help("free the port; it is tried until it can be had")))
            }
        }
    }

    /// A client that is waiting, if there is one.
    pub(crate) fn accept(&self) -> io::Result<Option<TcpStream>> {
        match self.socket.as_ref().map(TcpListener::accept).transpose() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            accepted => Ok(accepted?.map(|(client, _)| client)),
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}
