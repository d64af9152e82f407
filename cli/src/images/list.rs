//! `caulk images`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, Reference};
use caulk_oci::{Blobs, Descriptor};
use clap::Args;
use indicatif::DecimalBytes;
use serde::Serialize;

use super::{open_store, platform_name};
use crate::settings::Settings;
use crate::terminal::{self, Format};

/// List the images in the store
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk images\n  caulk images shop -o json")]
pub(crate) struct List {
    /// Only this repository, or this repository and tag
    name: Option<String>,

    /// How to print them
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// The same as -o json
    #[arg(long, conflicts_with = "output")]
    json: bool,

    /// Print only their names
    #[arg(short, long, conflicts_with_all = ["output", "json"])]
    quiet: bool,

    /// Print whole digests
    #[arg(long, visible_alias = "digests")]
    no_trunc: bool,

    /// Every image is always listed, so this changes nothing
    #[arg(short, long, hide = true)]
    all: bool,
}

/// An item of `images -o json`.
#[derive(Serialize)]
struct Listed {
    version: u32,
    name: Reference,
    digest: Digest,
    #[serde(rename = "type")]
    kind: &'static str,
    platforms: Vec<String>,
    size: u64,
}

impl List {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let store = open_store(settings)?;
        let mut named = store.named()?;
        if let Some(text) = &self.name {
            let wanted: Reference = text.parse()?;
            let any_tag = !text.rsplit('/').next().is_some_and(|last| last.contains(':'));
            named.retain(|(name, _)| {
                *name == wanted || any_tag && name.repository() == wanted.repository()
            });
        }
        // One damaged image must not hide the others.
        let mut errors = Diagnostics::default();
        let list = |(name, image): (Reference, Descriptor)| {
            errors.keep(
                describe(store.blobs(), &name, image.digest).map_err(|error| error.context(name)),
            )
        };
        self.print(&named.into_iter().filter_map(list).collect::<Vec<_>>())?;
        errors.into_result().map(drop)
    }

    fn print(&self, images: &[Listed]) -> Result<(), Diagnostic> {
        if self.json || self.output == Format::Json {
            return terminal::print_json(&images);
        }
        if self.quiet {
            return terminal::print(
                images.iter().map(|image| format!("{}\n", image.name)).collect::<String>(),
            );
        }
        let row = |image: &Listed| {
            [
                image.name.to_string(),
                if self.no_trunc { image.digest.to_string() } else { image.digest.short() },
                image.kind.to_owned(),
                image.platforms.join(","),
                DecimalBytes(image.size).to_string(),
            ]
        };
        terminal::print_table(
            ["NAME", "DIGEST", "TYPE", "PLATFORMS", "SIZE"],
            images.iter().map(row),
        )
    }
}

fn describe(blobs: &Blobs, name: &Reference, digest: Digest) -> Result<Listed, Diagnostic> {
    let images = blobs.images(&digest)?;
    Ok(Listed {
        version: 1,
        name: name.clone(),
        kind: images.first().map_or("artifact", |image| image.cluster.kind.name()),
        platforms: images.iter().map(platform_name).collect(),
        size: blobs.closure(&digest)?.iter().map(|blob| blob.size).sum(),
        digest,
    })
}
