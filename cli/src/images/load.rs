//! `caulk load`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::Reference;
use caulk_oci::archive::Loaded;
use clap::Args;

use super::{open_store, parse_new_name, progress};
use crate::bundle::{Key, Medium};
use crate::settings::Settings;
use crate::terminal;

/// Read images from an OCI or docker archive or a bundle, and print their names
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk load -i shop.tar\n  docker save shop:2.1 | caulk load")]
pub(crate) struct Load {
    /// The archive: tar, plain or with gzip or zstd, or a bundle's first part [default: standard input]
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// A name for the archive's only image, instead of its own
    #[arg(short, long, value_name = "NAME", value_parser = parse_new_name)]
    tag: Option<Reference>,

    #[command(flatten)]
    key: Key,

    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,
}

impl Load {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let lines = self
            .load(settings)?
            .into_iter()
            .filter(|_| !self.quiet)
            .map(|name| format!("{name}\n"));
        Ok(terminal::print(lines.collect::<String>())?)
    }

    fn load(&self, settings: &Settings) -> Result<Vec<Reference>, Diagnostic> {
        let file = self.input.as_deref().filter(|&file| file != Path::new("-"));
        if file.is_none() && io::stdin().is_terminal() {
            return Err(Diagnostic::error("no archive was given").help("name it with -i FILE"));
        }
        let name = file.map_or("standard input".into(), Path::to_string_lossy);
        self.load_from(settings, file).map_err(|error| error.context(format!("cannot load {name}")))
    }

    fn load_from(
        &self,
        settings: &Settings,
        file: Option<&Path>,
    ) -> Result<Vec<Reference>, Diagnostic> {
        let archive = Medium::open(file.unwrap_or(Path::new("-")))?;
        let bar = progress("Loading", archive.size(), self.quiet);
        let mut transaction = open_store(settings)?.begin()?;
        let mut digests = BTreeMap::new();
        let mut names = Vec::new();
        for image in self.key.stage(archive, &bar, &mut transaction, settings)? {
            let name = self.tag.clone().map_or_else(|| name_of(&image, file), Ok)?;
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
}

pub(crate) fn load_archive(
    settings: &Settings,
    file: &Path,
) -> Result<Vec<Reference>, Diagnostics> {
    Ok(Load { input: Some(file.to_owned()), tag: None, key: Key::default(), quiet: false }
        .load(settings)?)
}

/// An image with no name of its own is named after the archive's file.
fn name_of(image: &Loaded, file: Option<&Path>) -> Result<Reference, Diagnostic> {
    let from_file = || {
        let repository = file?.file_prefix()?.to_str()?.to_lowercase();
        format!("{repository}:{}", image.tag.as_deref().unwrap_or("latest")).parse().ok()
    };
    image.name.clone().or_else(from_file).ok_or_else(|| {
        Diagnostic::error("its image has no name").help("give it one with `caulk load -t NAME`")
    })
}
