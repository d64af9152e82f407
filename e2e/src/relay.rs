//! Lets hosts reach a server that listens only on this machine's loopback.

use std::io;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

impl crate::Hosts {
    /// An address at which the hosts, and this machine, reach a server on its loopback.
    pub fn reach(&self, server: impl ToString) -> SocketAddr {
        relay(self.gateway(), server.to_string().parse().expect("an address and a port"))
    }
}

/// Passes connections to a new port of `address` on to `server`, until the suite ends.
pub(crate) fn relay(address: IpAddr, server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind((address, 0)).expect("a port on the hosts' network");
    let entrance = listener.local_addr().expect("the relay's address");
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || connect(&client, server));
        }
    });
    entrance
}

fn connect(client: &TcpStream, server: SocketAddr) -> io::Result<()> {
    let server = TcpStream::connect(server)?;
    thread::scope(|scope| {
        scope.spawn(|| pour(client, &server));
        pour(&server, client)
    })
}

fn pour(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let copied = io::copy(&mut from, &mut to);
    to.shutdown(Shutdown::Write).and(copied.map(drop))
}
