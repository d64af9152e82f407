//! `helmfile cache`.

use std::process::ExitCode;

use clap::Subcommand;

use super::frame::cache_folder;
use crate::settings::Settings;
use crate::{Outcome, terminal};

#[derive(Subcommand)]
pub(super) enum Cache {
    /// Print the cache's folder, and where each thing in it came from
    #[command(after_help = "Example:\n  caulk helmfile cache info")]
    Info,
    /// Remove what has been fetched for helmfiles, kustomizations and Clusterfiles
    #[command(after_help = "Example:\n  caulk helmfile cache cleanup")]
    Cleanup,
}

impl Cache {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let Some(folder) = cache_folder(settings) else {
            terminal::say("There is no cache, since neither HOME nor HELMFILE_CACHE_HOME is set");
            return Ok(ExitCode::SUCCESS);
        };
        let cache = caulk_fetch::Cache::new(Some(folder.clone()), caulk_fetch::Options::default());
        let list: String = cache.origins()?.iter().map(|origin| format!("- {origin}\n")).collect();
        let title = match self {
            Self::Info => "Cache directory",
            Self::Cleanup if list.is_empty() => return Ok(ExitCode::SUCCESS),
            Self::Cleanup => cache.clear().map(|()| "Cleaning up cache directory")?,
        };
        terminal::print(&*terminal::printable(&format!("{title}: {}\n{list}", folder.display())))?;
        Ok(ExitCode::SUCCESS)
    }
}
