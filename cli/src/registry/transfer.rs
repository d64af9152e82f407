//! Shows how far pulls and pushes have come.

use caulk_pack::Event;
use caulk_registry::client::Progress;
use indicatif::ProgressBar;

use crate::images::progress;
use crate::terminal;

pub(crate) struct Transfer(ProgressBar);

impl Transfer {
    pub(crate) fn start(verb: &'static str, quiet: bool) -> Self {
        Self(progress(verb, Some(0), quiet))
    }

    pub(crate) fn narrate(&self, event: Event<'_>) {
        let line = match event {
            Event::Progress(progress) => return self.show(progress),
            Event::Pulling(name) => format!("Pulling {name}"),
            Event::Downloading(url) => format!("Downloading {url}"),
        };
        self.0.suspend(|| terminal::say(&line));
    }

    pub(crate) fn show(&self, progress: Progress) {
        match progress {
            Progress::Planned(bytes) => self.0.inc_length(bytes),
            Progress::Moved(bytes) => self.0.inc(bytes),
        }
    }
}
