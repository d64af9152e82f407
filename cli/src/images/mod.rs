//! Commands that make, list, move and remove images.

mod build;
mod details;
mod find;
mod inspect;
mod list;
mod load;
mod remove;
mod save;
mod tag;

use caulk_base::Diagnostic;
use caulk_image::Reference;
use caulk_oci::{Image, Store};
use clap::Subcommand;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(crate) use {build::build_folder, build::parse_label, load::load_archive};

pub(crate) use self::find::find;
use crate::Outcome;
use crate::settings::Settings;
use crate::terminal::Verbosity;

#[derive(Subcommand)]
pub(crate) enum Command {
    Build(Box<build::Build>),
    Images(list::List),
    Inspect(inspect::Inspect),
    Tag(tag::Tag),
    Rmi(remove::Remove),
    Prune(remove::Prune),
    Save(save::Save),
    Load(load::Load),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Build(command) => command.run(settings),
            Self::Images(command) => command.run(settings),
            Self::Inspect(command) => command.run(settings),
            Self::Tag(command) => command.run(settings),
            Self::Rmi(command) => command.run(settings),
            Self::Prune(command) => command.run(settings),
            Self::Save(command) => command.run(settings),
            Self::Load(command) => command.run(settings),
        }?;
        Ok(std::process::ExitCode::SUCCESS)
    }
}

pub(crate) fn open_store(settings: &Settings) -> Result<Store, Diagnostic> {
    Store::open_with_limits(&settings.images()?, settings.limits)
}

/// Parses a name for a new image, which must not include a digest.
pub(crate) fn parse_new_name(text: &str) -> Result<Reference, Diagnostic> {
    let name: Reference = text.parse()?;
    match name.digest() {
        Some(_) => Err(Diagnostic::error("a new name cannot hold a digest")),
        None => Ok(name),
    }
}

fn platform_name(image: &Image) -> String {
    if image.config.runs_on_any_platform() {
        "any".to_owned()
    } else {
        image.platform().to_string()
    }
}

/// A progress bar of bytes. It shows only on a terminal, and is cleared at the end.
pub(crate) fn progress(verb: &'static str, total: Option<u64>, quiet: bool) -> ProgressBar {
    let (bar, template) = match total {
        _ if quiet || Verbosity::chosen() == Verbosity::Quiet => return ProgressBar::hidden(),
        Some(total) => {
            (ProgressBar::new(total), "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}")
        }
        None => (ProgressBar::no_length(), "{msg} {decimal_bytes}"),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_message(verb).with_finish(ProgressFinish::AndClear)
}
