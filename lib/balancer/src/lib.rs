//! The TCP balancer through which each node reaches the API and the registry. Internal to caulk.
//!
//! One thread accepts connections and follows the settings file. Each backend has a thread that
//! checks it, and each connection has one that relays it.

mod backend;
mod listener;
mod probe;
mod relay;
mod settings;
mod table;

use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use caulk_base::{Diagnostic, Limit};
use nix::poll::{PollFd, PollFlags, poll};

pub use crate::backend::Health;
use crate::listener::Listener;
use crate::settings::SettingsFile;
use crate::table::Table;

/// How often the settings file is read, and a busy port is tried again.
const TICK_MILLISECONDS: u16 = 500;
const PAUSE: Duration = Duration::from_millis(20);
const STACK_BYTES: usize = 256 << 10;

pub struct Options {
    pub file: PathBuf,
    pub file_bytes: Limit,
    /// Each connection takes a thread and two open files. Further clients wait in the kernel's
    /// queue.
    pub most_connections: usize,
}

#[derive(Debug)]
pub enum Event {
    Listening(SocketAddr),
    Closed(SocketAddr),
    /// A backend's health has changed.
    Backend(SocketAddr, Health),
    /// A problem that does not stop the balancer. Each one is reported once.
    Trouble(Diagnostic),
}

pub type OnEvent = Arc<dyn Fn(Event) + Send + Sync>;

pub struct Balancer {
    file: SettingsFile,
    table: Table,
    most_connections: usize,
    /// Each connection holds a clone of this, so its reference count is their number.
    connections: Arc<()>,
    events: OnEvent,
}

impl Balancer {
    /// Reads the settings. A bad file is fatal only here, since later there are settings to fall
    /// back on.
    pub fn start(options: Options, events: OnEvent) -> Result<Self, Diagnostic> {
        let Options { file, file_bytes, most_connections } = options;
        let (file, settings) = SettingsFile::open(file, file_bytes)?;
        let mut table = Table::new(Arc::clone(&events));
        table.apply(&settings);
        Ok(Self { file, table, most_connections, connections: Arc::default(), events })
    }

    /// Serves until the process ends.
    pub fn run(mut self) -> ! {
        loop {
            self.table.start_what_is_stopped();
            let since = Instant::now();
            while since.elapsed().as_millis() < TICK_MILLISECONDS.into() {
                self.accept();
            }
            match self.file.change() {
                Some(Ok(settings)) => self.table.apply(&settings),
                Some(Err(error)) => {
                    (self.events)(Event::Trouble(error.context("keeping the earlier settings")));
                }
                None => {}
            }
        }
    }

    fn accept(&self) {
        let has_room = || Arc::strong_count(&self.connections) <= self.most_connections;
        if !has_room() {
            return thread::sleep(PAUSE);
        }
        let sockets = self.table.listeners().filter_map(Listener::socket);
        let mut waits: Vec<_> =
            sockets.map(|socket| PollFd::new(socket.as_fd(), PollFlags::POLLIN)).collect();
        _ = poll(&mut waits, TICK_MILLISECONDS);
        for listener in self.table.listeners().take_while(|_| has_room()) {
            match listener.accept() {
                Ok(Some(client)) => self.serve(client, listener),
                Ok(None) => {}
                // An error such as running out of file descriptors can only be waited out.
                Err(_) => thread::sleep(PAUSE),
            }
        }
    }

    fn serve(&self, client: TcpStream, listener: &Listener) {
        let backends = listener.backends.clone();
        let counted = Arc::clone(&self.connections);
        // If no thread can be started, the connection is closed and the client will try again.
        _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            if let Some(link) = backend::connect_to_best(backends.clone()) {
                // A broken connection is for its client to report.
                _ = relay::relay(&client, &link, &backends);
            }
            drop((client, counted));
        });
    }
}
