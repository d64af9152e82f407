//! Shows how far pulls and pushes have come.

use caulk_registry::client::Progress;
use indicatif::ProgressBar;

use crate::images::progress;

pub(crate) struct Transfer(ProgressBar);

impl Transfer {
    pub(crate) fn start(verb: &'static str, quiet: bool) -> Self {
        Self(progress(verb, Some(0), quiet))
    }

    pub(crate) fn show(&self, progress: Progress) {
        match progress {
            Progress::Planned(bytes) => self.0.inc_length(bytes),
            Progress::Moved(bytes) => self.0.inc(bytes),
        }
    }
}
