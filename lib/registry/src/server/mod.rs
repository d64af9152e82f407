//! A registry that serves an image store, and takes pushes into it.
//!
//! It also serves the container images that are attached to the store's images, and the `registry/`
//! folders of sealos images, all under the names that Pods use.

mod anonymous;
mod api;
mod catalog;
mod failure;
mod folder;
mod http;
mod listen;
mod passwords;
mod pulls;
mod pushes;
mod range;
mod route;
mod served;
mod tls;
mod uploads;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_oci::Store;

pub use self::api::Api;
pub use self::passwords::Passwords;
pub use self::tls::Tls;

const SILENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(20);

pub struct Options {
    pub store: Store,
    /// Where to look for `docker/registry/v2` or `registry/docker/registry/v2`, to serve that too.
    pub folder: Option<PathBuf>,
    pub tls: Option<Tls>,
    /// Without passwords, anyone may connect, and no push may replace an existing image.
    pub passwords: Option<Passwords>,
    pub read_only: bool,
    /// Each connection takes a thread and up to two open files.
    pub most_connections: usize,
}

pub enum Event<'a> {
    /// `path` has no query.
    Answered { method: &'a str, path: &'a str, status: u16 },
    /// The fault is on this side, such as a damaged blob or a full disk.
    Failed(&'a Diagnostic),
}

type OnEvent<'a> = &'a (dyn Fn(Event<'_>) + Sync);

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<Tls>,
    api: Api,
    connections: AtomicUsize,
    most_connections: usize,
}

impl Server {
    pub fn bind(address: SocketAddr, mut options: Options) -> Result<Self, Diagnostic> {
        let bound = listen::listen(address).and_then(|it| Ok((it.local_addr()?, it)));
        let (address, listener) = bound.map_err(|error| {
            Diagnostic::error(format!("cannot listen on {address}: {error}"))
                .help("choose another address or port")
        })?;
        let tls = options.tls.take();
        let connections = AtomicUsize::new(0);
        let most_connections = options.most_connections;
        Ok(Self { listener, address, tls, api: Api::new(options), connections, most_connections })
    }

    /// The address being listened on. If port 0 was asked for, it has the port that the system
    /// chose.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process ends. Whatever was acknowledged is on the disk by then.
    pub fn run(&self, events: OnEvent<'_>) -> ! {
        thread::scope(|scope| {
            scope.spawn(|| self.api.uploads.expire_forever());
            loop {
                // Further clients wait in the kernel's queue.
                let has_room = self.connections.load(Ordering::Relaxed) < self.most_connections;
                let Some(Ok((socket, _))) = has_room.then(|| self.listener.accept()) else {
                    thread::sleep(PAUSE);
                    continue;
                };
                let counted = ConnectionGuard::new(&self.connections);
                let serve = move || {
                    // A broken connection is not logged, since the client sees the error.
                    _ = self.serve(&socket, events);
                    http::linger(&socket);
                    drop(counted);
                };
                _ = thread::Builder::new().spawn_scoped(scope, serve);
            }
        })
    }

    fn serve(&self, socket: &TcpStream, events: OnEvent<'_>) -> std::io::Result<()> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SILENCE))?;
        socket.set_write_timeout(Some(SILENCE))?;
        // Idle connections must not keep others out.
        let may_stay = || self.connections.load(Ordering::Relaxed) < self.most_connections / 2;
        match &self.tls {
            Some(tls) => self.api.answer_requests(tls.accept(socket)?, may_stay, events),
            None => self.api.answer_requests(socket, may_stay, events),
        }
    }
}

/// Counts one connection for as long as it lives.
struct ConnectionGuard<'a>(&'a AtomicUsize);

impl<'a> ConnectionGuard<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for ConnectionGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
