//! `caulk save`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use caulk_base::output::{Content, Output};
use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::archive::Contents;
use caulk_oci::{Compression, Store, Transaction};
use clap::{Args, ValueEnum};

use super::find::find;
use super::{open_store, progress};
use crate::settings::Settings;
use crate::terminal;

/// Write images to one archive, which caulk, docker and skopeo can read
#[derive(Args)]
#[command(after_help = "Examples:
  caulk save -o shop.tar shop:2.1
  caulk save -o site.tar.zst kubernetes:1.34.3 shop:2.1")]
pub(crate) struct Save {
    /// A name, or the start of a digest
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<String>,

    /// The archive [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// docker-archive refuses an image of which docker would load only a part
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Save only this platform of each image
    #[arg(long, value_name = "OS/ARCH")]
    platform: Option<Platform>,

    /// Compress the archive [default: by the file's ending: .gz, .tgz, .zst]
    #[arg(long, value_enum, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "gzip")]
    compress: Option<Compressor>,

    /// Do not compress the archive, whatever its name
    #[arg(long, conflicts_with = "compress")]
    uncompressed: bool,

    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,

    /// Any archive can hold several images, so this changes nothing
    #[arg(short, long, hide = true)]
    multi_image_archive: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    OciArchive,
    DockerArchive,
}

#[derive(Clone, Copy, ValueEnum)]
enum Compressor {
    Gzip,
    Zstd,
}

impl Save {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let file = self.output.as_deref().filter(|&file| file != Path::new("-"));
        if file.is_none() && io::stdout().is_terminal() {
            return Err(Diagnostic::error("an archive is not for a terminal")
                .help("name a file with -o FILE")
                .into());
        }
        let store = open_store(settings)?;
        let mut images = self.chosen(&store)?;
        // This transaction is never committed. It holds the single-platform indexes while they are
        // saved.
        let scratch = self
            .platform
            .as_ref()
            .map(|platform| narrow(&store, &mut images, platform))
            .transpose()?;
        let blobs = scratch.as_ref().map_or(store.blobs(), Transaction::blobs);
        let contents = Contents::of(blobs, &images)?;
        if self.format == Format::DockerArchive {
            contents.require_whole_for_docker()?;
        }
        let bar = progress("Saving", Some(contents.bytes()), self.quiet);
        let write = |output: &mut dyn io::Write| {
            contents.write(output, self.compression(), |bytes| bar.inc(bytes))
        };
        match file {
            Some(file) => {
                let mut output = Output::create(file, Content::Plain)?;
                write(&mut output)
                    .map_err(|error| error.context(format!("cannot save {}", file.display())))?;
                output.finish()?;
            }
            None => write(&mut terminal::stdout()?)
                .map_err(|error| error.context("cannot save to standard output"))?,
        }
        bar.finish_and_clear();
        images
            .keys()
            .filter(|_| !self.quiet)
            .for_each(|name| terminal::say(&format!("Saved {name}")));
        Ok(())
    }

    fn chosen(&self, store: &Store) -> Result<BTreeMap<Reference, Digest>, Diagnostics> {
        let mut images = BTreeMap::new();
        let mut errors = Diagnostics::default();
        for text in &self.images {
            let Some(found) = errors.keep(find(store, text)) else { continue };
            if found.names.is_empty() {
                errors.push(
                    Diagnostic::error(format!("{text} has no name"))
                        .help("give it one with `caulk tag`"),
                );
            }
            images.extend(found.names.into_iter().map(|name| (name, found.digest.clone())));
        }
        errors.into_result().map(|_| images)
    }

    fn compression(&self) -> Compression {
        match (self.compress, self.output.as_ref().filter(|_| !self.uncompressed)) {
            (Some(Compressor::Gzip), _) => Compression::Gzip,
            (Some(Compressor::Zstd), _) => Compression::Zstd,
            (None, file) => file.map_or(Compression::None, |file| Compression::of_file_name(file)),
        }
    }
}

/// Replaces each image by its part for `platform`, with the container images that it had.
fn narrow(
    store: &Store,
    images: &mut BTreeMap<Reference, Digest>,
    platform: &Platform,
) -> Result<Transaction, Diagnostic> {
    let scratch = store.begin()?;
    for (name, digest) in images {
        let image = store.image(digest, platform).map_err(|error| error.context(name))?;
        *digest = scratch.attach(&image.manifest, &store.blobs().container_images(digest)?)?;
    }
    Ok(scratch)
}
