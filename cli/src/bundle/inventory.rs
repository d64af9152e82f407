//! `caulk inventory`, and reading its file on the other side of the gap.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Source};
use caulk_engine::Cluster;
use caulk_pack::bundle::{self, Since};
use clap::Args;
use indicatif::ProgressBar;

use super::medium::{Medium, input_name, is_stream};
use crate::registry::without_excerpt;
use crate::settings::Settings;
use crate::{Outcome, terminal};

/// Write what this site has, so that `bundle create --since` packs only what it lacks
///
/// The file holds names of images and clusters, digests, versions and platforms. It holds no
/// address of a host, no env and no secret.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk inventory -o site.json")]
pub(crate) struct Inventory {
    /// The file, in JSON [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Inventory {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        let context = crate::cluster::context(settings)?;
        let own =
            context.caulk.as_ref().ok_or_else(|| Diagnostic::error("cannot find caulk itself"))?;
        let names = Cluster::names(&context)?;
        let clusters = names.iter().map(|name| Cluster::open(&context, name));
        let clusters = clusters.collect::<Result<Vec<_>, _>>()?;
        let (inventory, warning) =
            bundle::Inventory::take(&context.store, clusters.iter().map(Cluster::record), own)?;
        warning.iter().for_each(terminal::report);
        match self.output.filter(|file| !is_stream(file)) {
            None => terminal::print_json(&inventory)?,
            Some(file) => {
                output::write(&file, terminal::json(&inventory)?.as_bytes(), Content::Plain)?;
                terminal::say(&format!("Wrote {}, {}", file.display(), inventory.summary()));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Reads the value of `--since`, which is an inventory or a bundle.
pub(super) fn read_since(file: &Path, settings: &Settings) -> Result<Since, Diagnostic> {
    let read = || {
        let medium = Medium::open(file)?;
        if medium.may_be_bundle() {
            let bundle = medium.into_bundle(&ProgressBar::hidden(), settings)?;
            return Ok(Since::Bundle(bundle.id, bundle.table));
        }
        let text = Source::from_reader(input_name(file), medium, settings.limits.file_bytes);
        let text = text.map_err(|error| {
            without_excerpt(error).context("it is neither an inventory nor a bundle")
        })?;
        bundle::Inventory::parse(text.text()).map(Since::Inventory)
    };
    read().map_err(|error: Diagnostic| {
        error.context(format!("cannot use --since {}", file.display()))
    })
}
