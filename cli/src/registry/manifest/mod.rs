//! `caulk manifest`: one name for the images of several platforms.

mod draft;

use std::process::ExitCode;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Platform, Reference};
use clap::{Args, Subcommand};

use self::draft::Draft;
use super::Access;
use super::copy::platform_of;
use super::push::Push;
use super::secret::Creds;
use crate::args::misuse;
use crate::images::{open_store, parse_label, parse_new_name};
use crate::settings::Settings;
use crate::{Outcome, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a list, and print its digest
    #[command(after_help = "Example:\n  caulk manifest create shop:2.1 shop:2.1-amd64")]
    Create {
        #[arg(value_parser = parse_new_name)]
        list: Reference,

        /// Images to add to it
        images: Vec<String>,

        /// Add to the list if it exists
        #[arg(long)]
        amend: bool,

        #[command(flatten)]
        adding: Adding,
    },

    /// Add images to a list, each in place of the one for its platform, and print the list's digest
    #[command(after_help = "Examples:
  caulk manifest add shop:2.1 shop:2.1-arm64
  caulk manifest add shop:2.1 docker://registry.example/shop:2.1-arm64")]
    Add {
        /// The list, unless -t names it, and the images; docker://NAME is never taken from the store
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,

        /// The list, which is made if need be
        #[arg(short, long, value_name = "LIST", value_parser = parse_new_name)]
        target: Option<Reference>,

        #[command(flatten)]
        adding: Adding,
    },

    /// Change the platform or the annotations of an image in a list
    #[command(
        after_help = "Example:\n  caulk manifest annotate --annotation A=B shop:2.1 shop:arm"
    )]
    Annotate {
        #[arg(value_parser = parse_new_name)]
        list: Reference,

        /// Its name in the store, or its digest
        image: String,

        #[command(flatten)]
        marks: Marks,
    },

    /// Take an image out of a list
    #[command(after_help = "Example:\n  caulk manifest remove shop:2.1 shop:2.1-arm64")]
    Remove {
        #[arg(value_parser = parse_new_name)]
        list: Reference,

        /// Its name in the store, or its digest
        image: String,
    },

    /// Print a list as JSON
    #[command(after_help = "Example:\n  caulk manifest inspect shop:2.1")]
    Inspect { list: Reference },

    /// Exit with 0 if the store has the list, and else with 1
    #[command(after_help = "Example:\n  caulk manifest exists shop:2.1")]
    Exists { list: Reference },

    /// Copy a list with its images to a registry, as `caulk push` does
    #[command(after_help = "Example:\n  caulk manifest push shop:2.1 registry.example/shop:2.1")]
    Push(Push),

    /// Remove the names of lists; their images stay
    #[command(alias = "delete", after_help = "Example:\n  caulk manifest rm shop:2.1")]
    Rm {
        #[arg(required = true, value_name = "LIST", value_parser = parse_new_name)]
        lists: Vec<Reference>,
    },
}

#[derive(Args)]
pub(crate) struct Adding {
    /// Of an image for several platforms, add them all, and not only this machine's
    #[arg(long, conflicts_with_all = ["os", "arch", "variant"])]
    all: bool,

    #[command(flatten)]
    marks: Marks,

    #[command(flatten)]
    creds: Creds,

    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub(crate) struct Marks {
    /// The system to list the image for
    #[arg(long)]
    os: Option<String>,

    /// The architecture to list it for
    #[arg(long)]
    arch: Option<String>,

    /// The architecture's variant
    #[arg(long)]
    variant: Option<String>,

    /// An annotation for its entry in the list
    #[arg(long = "annotation", value_name = "KEY=VALUE", value_parser = parse_label)]
    annotations: Vec<(String, String)>,
}

impl Marks {
    /// The platform that the flags name, with the architecture of `own` if they name none.
    fn platform(&self, own: &Platform) -> Option<Platform> {
        self.os.as_ref().or(self.arch.as_ref()).or(self.variant.as_ref())?;
        let arch = self.arch.clone().or_else(|| Some(own.architecture().to_owned()));
        platform_of([&self.os, &arch, &self.variant])
    }
}

impl Command {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let store = &open_store(settings)?;
        match self {
            Self::Create { list, images, amend, adding } => {
                if !amend && store.resolve(&list)?.is_some() {
                    let refusal = Diagnostic::error(format!("the store already has {list}"));
                    return Err(refusal
                        .help("give --amend to add to it, or remove it first")
                        .into());
                }
                add(Draft::open_or_start(store, list)?, &images, &adding, settings)?;
            }
            Self::Add { names, target: Some(list), adding } => {
                add(Draft::open_or_start(store, list)?, &names, &adding, settings)?;
            }
            Self::Add { names, target: None, adding } => {
                let [list, images @ ..] = &names[..] else { misuse("name the list") };
                if images.is_empty() {
                    misuse("name the list, and then the images to add to it");
                }
                add(Draft::open(store, parse_new_name(list)?)?, images, &adding, settings)?;
            }
            Self::Annotate { list, image, marks } => {
                let mut draft = Draft::open(store, list)?;
                draft.annotate(&image, &marks)?;
                draft.commit()?;
            }
            Self::Remove { list, image } => {
                let mut draft = Draft::open(store, list)?;
                draft.remove(&image)?;
                draft.commit()?;
            }
            Self::Inspect { list } => {
                let digest = draft::resolve(store, &list)?;
                terminal::print_json(&store.blobs().json::<serde_json::Value>("it", &digest)?)?;
            }
            Self::Exists { list } if draft::resolve(store, &list).is_err() => {
                return Ok(ExitCode::FAILURE);
            }
            Self::Exists { .. } => {}
            Self::Push(command) => command.run(settings)?,
            Self::Rm { lists } => {
                let mut transaction = store.begin()?;
                for list in &lists {
                    draft::resolve(store, list)?;
                    transaction.remove_name(list);
                }
                transaction.commit()?;
                lists.iter().for_each(|list| terminal::say(&format!("Removed {list}")));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn add(
    mut draft: Draft<'_>,
    images: &[String],
    adding: &Adding,
    settings: &Settings,
) -> Result<(), Diagnostics> {
    for image in images {
        let added = draft.add(image, adding, settings);
        added.map_err(|error| error.context(format!("cannot add {image}")))?;
    }
    Ok(draft.commit()?)
}
