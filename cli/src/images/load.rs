//! `caulk load`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, Reference};
use caulk_oci::archive::{self, Loaded};
use clap::Args;

use super::build::parse_new_name;
use super::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Read images from an OCI or docker archive, and print their names
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk load -i shop.tar\n  docker save shop:2.1 | caulk load")]
pub(crate) struct Load {
    /// The archive: tar, plain or with gzip or zstd [default: standard input]
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// A name for the archive's only image, instead of its own
    #[arg(short, long, value_name = "NAME", value_parser = parse_new_name)]
    tag: Option<Reference>,

    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,
}

impl Load {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let names = match self.input.filter(|file| file != Path::new("-")) {
            Some(file) => load_file(settings, &file, self.tag.as_ref())?,
            None if io::stdin().is_terminal() => {
                return Err(Diagnostic::error("no archive was given")
                    .help("name it with -i FILE")
                    .into());
            }
            None => load(settings, io::stdin().lock(), None, self.tag.as_ref())
                .map_err(|error| error.context("cannot load standard input"))?,
        };
        let lines = names.iter().filter(|_| !self.quiet).map(|name| format!("{name}\n"));
        Ok(terminal::print(lines.collect::<String>())?)
    }
}

#[allow(dead_code, reason = "`run` takes archives")]
pub(crate) fn load_archive(
    settings: &Settings,
    file: &Path,
) -> Result<Vec<Reference>, Diagnostics> {
    Ok(load_file(settings, file, None)?)
}

fn load_file(
    settings: &Settings,
    file: &Path,
    tag: Option<&Reference>,
) -> Result<Vec<Reference>, Diagnostic> {
    let stem = file.file_prefix().map(|stem| stem.to_string_lossy().to_lowercase());
    File::open(file)
        .map_err(|error| Diagnostic::error(error.to_string()))
        .and_then(|archive| load(settings, archive, stem.as_deref(), tag))
        .map_err(|error| error.context(format!("cannot load {}", file.display())))
}

fn load(
    settings: &Settings,
    archive: impl Read,
    stem: Option<&str>,
    tag: Option<&Reference>,
) -> Result<Vec<Reference>, Diagnostic> {
    let mut transaction = open_store(settings)?.begin()?;
    let (mut digests, mut names) = (BTreeMap::<Reference, Digest>::new(), Vec::new());
    for image in archive::stage(&transaction, archive)? {
        let name = tag.cloned().map_or_else(|| name_of(&image, stem), Ok)?;
        transaction.set_name(&name, &image.digest);
        match digests.insert(name.clone(), image.digest.clone()) {
            None => names.push(name),
            Some(earlier) if earlier == image.digest => {}
            Some(_) => {
                return Err(Diagnostic::error(format!(
                    "several of its images would be named {name}"
                ))
                .help("save each under its own name, and load the archive without -t"));
            }
        }
    }
    transaction.commit()?;
    Ok(names)
}

/// An image with no name of its own is named after the archive's file.
fn name_of(image: &Loaded, stem: Option<&str>) -> Result<Reference, Diagnostic> {
    let from_file =
        || format!("{}:{}", stem?, image.tag.as_deref().unwrap_or("latest")).parse().ok();
    image.name.clone().or_else(from_file).ok_or_else(|| {
        Diagnostic::error("its image has no name").help("give it one with `caulk load -t NAME`")
    })
}
