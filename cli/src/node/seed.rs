//! `caulk node seed` and `caulk node fetch`, the two ends of a transfer inside a site.

use std::io::{self, BufRead, Read};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_engine::resolve_references;
use caulk_registry::seed::{SeedClient, SeedSettings};
use serde::de::DeserializeOwned;

use crate::settings::most_connections;
use crate::terminal;

/// It is shorter than a registry that is being started waits for its port.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

pub(super) fn seed() -> Result<(), Diagnostic> {
    let settings: SeedSettings = first_line()?;
    let _seeding = settings.serve(most_connections())?;
    terminal::print("ready\n")?;

    let (heartbeat, heartbeats) = mpsc::channel();
    let listen = move || {
        io::stdin().lock().bytes().map_while(Result::ok).try_for_each(|_| heartbeat.send(()))
    };
    thread::Builder::new().spawn(listen).map_err(Diagnostic::from_io)?;
    while heartbeats.recv_timeout(LONGEST_SILENCE).is_ok() {}
    Ok(())
}

pub(super) fn fetch() -> Result<(), Diagnostic> {
    let client = SeedClient::new(&first_line()?)?;
    let fetch = |digest: &_, size, output: &mut dyn io::Write| client.fetch(digest, size, output);
    resolve_references(io::stdin().lock(), io::stdout().lock(), fetch).map_err(Diagnostic::from_io)
}

/// The settings come on stdin, since every user of a host can read a command line.
fn first_line<T: DeserializeOwned>() -> Result<T, Diagnostic> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line).map_err(Diagnostic::from_io)?;
    // serde's message could quote a secret.
    serde_json::from_str(&line).map_err(|_| {
        Diagnostic::error("the first line of the input does not hold the settings")
            .help("this command is for caulk's own use")
    })
}
