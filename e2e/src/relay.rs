//! Lets hosts reach a server that listens only on this machine's loopback.

use std::io;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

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
