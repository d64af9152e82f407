//! `caulk node balance`.

use std::path::PathBuf;
use std::sync::Arc;

use caulk_balancer::{Balancer, Event, Options};
use caulk_base::Diagnostics;
use clap::Args;

use crate::settings::{Settings, most_connections};
use crate::terminal;

/// Pass each connection to the first healthy one of several servers
#[derive(Args)]
#[command(after_help = "Example:\n  caulk node balance /var/lib/caulk/kubernetes/balancer.json")]
pub(crate) struct Balance {
    /// The listeners and their backends, as JSON; changes take effect within a second
    file: PathBuf,
}

impl Balance {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let options = Options {
            file: self.file,
            file_bytes: settings.limits.file_bytes,
            most_connections: most_connections(),
        };
        Balancer::start(options, Arc::new(tell))?.run()
    }
}

fn tell(event: Event) {
    match event {
        Event::Listening(address) => terminal::say(&format!("listening on {address}")),
        Event::Closed(address) => terminal::say(&format!("no longer listening on {address}")),
        Event::Backend(address, health) => terminal::say(&format!("{address} {health}")),
        Event::Trouble(trouble) => terminal::report(&trouble),
    }
}
