//! `caulk registry save`.

use std::path::PathBuf;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::Platform;
use caulk_pack::{FolderContents, NamedArchive, Remote, fill_registry_folder};
use caulk_registry::client::RemoteName;
use clap::{ArgGroup, Args};

use super::copy::platform_of;
use super::{Access, Transfer};
use crate::images::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Write container images into a folder that a registry can serve, and print their names
#[derive(Args)]
#[command(
    group = ArgGroup::new("what").required(true).multiple(true),
    after_help = "Examples:
  caulk registry save --registry-dir registry .
  caulk registry save --images quay.io/team/web:1 --tars tool.tar@team/tool:1"
)]
pub(crate) struct Save {
    /// A build folder, whose charts, manifests and image lists name the images
    #[arg(value_name = "FOLDER", group = "what")]
    context: Option<PathBuf>,

    /// Images from the store or from their registries
    #[arg(long, value_delimiter = ',', value_name = "NAMES", group = "what")]
    images: Vec<RemoteName>,

    /// Archives of one image each, with the name to give it
    #[arg(long, value_delimiter = ',', value_name = "FILE@NAME", group = "what")]
    tars: Vec<NamedArchive>,

    /// The folder to add them to
    #[arg(long, value_name = "FOLDER", default_value = "registry")]
    registry_dir: PathBuf,

    /// The architecture to take [default: this machine's]
    #[arg(long)]
    arch: Option<String>,

    /// Take every platform of --images and --tars
    #[arg(long, conflicts_with_all = ["arch", "context"])]
    all: bool,

    #[command(flatten)]
    access: Access,
}

impl Save {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let contents = FolderContents {
            context: self.context,
            images: self.images,
            archives: self.tars,
            platform: platform_of([&None, &self.arch, &None]).unwrap_or_else(Platform::native),
            keeps_all_platforms: self.all,
        };
        let registries = self.access.registries(settings)?;
        let transfer = Transfer::start("Pulling", false);
        let remote = Remote { registries: &registries, events: &|event| transfer.narrate(event) };
        let (names, warnings) =
            fill_registry_folder(&open_store(settings)?, remote, &contents, &self.registry_dir)?;
        drop(transfer);
        warnings.iter().for_each(terminal::report);
        if names.is_empty() {
            let emptiness = Diagnostic::warning("the folder names no container image");
            terminal::report(&emptiness.help("list them in a file in its images/shim/"));
        }
        Ok(terminal::print(names.into_iter().map(|name| name + "\n").collect::<String>())?)
    }
}
