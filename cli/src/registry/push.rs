//! `caulk push`.

use std::path::PathBuf;

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::Reference;
use caulk_oci::{Store, Transaction, media_type};
use caulk_registry::client::{Pushable, Pushed, Registries, RemoteName};
use clap::{Args, ValueEnum};

use super::secret::Creds;
use super::{Access, Transfer};
use crate::images::{find, open_store};
use crate::settings::Settings;
use crate::terminal;

/// Copy an image from the store to a registry, and print its digest there
#[derive(Args)]
#[command(after_help = "Examples:
  caulk push registry.example/shop:2.1
  caulk push --creds ops shop:2.1 registry.example/team/shop:2.1
  caulk push quay.io/team/agent:1 registry.example/site/team/agent:1")]
pub(crate) struct Push {
    /// A name, the start of a digest, or the name of a container image that an image carries
    image: String,

    /// REGISTRY/REPOSITORY[:TAG] [default: the image's name]
    destination: Option<RemoteName>,

    /// Write the digest to this file too
    #[arg(long, value_name = "FILE")]
    digestfile: Option<PathBuf>,

    /// Refuse an image of another format; none is converted, since that changes its digest
    #[arg(short, long, value_enum)]
    format: Option<Format>,

    /// Take the name out of the store afterwards
    #[arg(long)]
    rm: bool,

    /// Replace a tag even if it loses platforms
    #[arg(long)]
    force: bool,

    /// Leave the image's signatures and attestations behind
    #[arg(long)]
    remove_signatures: bool,

    #[command(flatten)]
    creds: Creds,

    /// Print nothing but the digest and errors
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    foreign: ForeignFlags,

    #[command(flatten)]
    access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Oci,
    #[value(alias = "docker")]
    V2s2,
}

/// sealos' flags that ask for what `push` does anyway, or for what it cannot do.
#[derive(Args)]
struct ForeignFlags {
    #[arg(long, hide = true)]
    all: bool,
    #[arg(long, short = 'D', hide = true)]
    disable_compression: bool,
    #[arg(long, hide = true)]
    compression_format: Option<String>,
    #[arg(long, hide = true)]
    compression_level: Option<String>,
    #[arg(long, hide = true)]
    encryption_key: Option<String>,
    #[arg(long, hide = true)]
    sign_by: Option<String>,
}

impl Push {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        self.foreign.refuse_unsupported()?;
        let store = open_store(settings)?;
        let against_pruning = store.begin()?;
        let (mut image, names) = self.find(&store, &against_pruning)?;
        if self.remove_signatures {
            image.signatures.clear();
        }
        let name = self.destination.clone().map_or_else(|| self.image.parse(), Ok)?;
        let Pushed { digest, warning } = self
            .push(settings, &image, &name)
            .map_err(|error| error.context(format!("cannot push {name}")))?;
        warning.iter().for_each(terminal::report);
        if let Some(file) = &self.digestfile {
            output::write(file, digest.to_string().as_bytes(), Content::Plain)?;
        }
        if self.rm {
            let mut transaction = store.begin()?;
            names.iter().for_each(|name| transaction.remove_name(name));
            transaction.commit()?;
        }
        if !self.quiet {
            terminal::say(&format!("Pushed {name}"));
        }
        Ok(terminal::print(format!("{digest}\n"))?)
    }

    /// Returns the image with its names in the store. A carried container image has none.
    fn find(
        &self,
        store: &Store,
        transaction: &Transaction,
    ) -> Result<(Pushable, Vec<Reference>), Diagnostic> {
        let name = self.image.parse::<Reference>().ok();
        let found = find(store, &self.image);
        if !found.as_ref().is_ok_and(|found| !found.names.is_empty())
            && let Some(name) = &name
            && let Some(carried) = Pushable::carried(store, name)?
        {
            if self.rm {
                return Err(Diagnostic::error(format!(
                    "--rm cannot take {name} out of the image that carries it"
                ))
                .help("leave out --rm"));
            }
            return Ok((carried, Vec::new()));
        }
        let found = found?;
        Ok((Pushable::stored(transaction, found.names.first(), &found.digest)?, found.names))
    }

    fn push(
        &self,
        settings: &Settings,
        image: &Pushable,
        name: &RemoteName,
    ) -> Result<Pushed, Diagnostic> {
        let stored = image.media_type()?;
        let is_oci = [media_type::INDEX, media_type::MANIFEST].contains(&stored.as_str());
        if self.format.is_some_and(|format| (format == Format::Oci) != is_oci) {
            return Err(Diagnostic::error(format!("--format cannot convert it from {stored}"))
                .help("leave out --format, or convert it with `skopeo copy`"));
        }
        let credential = self.creds.credential()?;
        let repository =
            Registries { credential, ..self.access.registries(settings)? }.to_push(name)?;
        let transfer = Transfer::start("Pushing", self.quiet);
        repository.push(image, &name.reference, self.force, &|it| transfer.show(it))
    }
}

impl ForeignFlags {
    fn refuse_unsupported(&self) -> Result<(), Diagnostic> {
        let as_stored = "layers are pushed as they are stored; `skopeo copy` can change them";
        let flags = [
            ("--compression-format", &self.compression_format, as_stored),
            ("--compression-level", &self.compression_level, as_stored),
            ("--encryption-key", &self.encryption_key, as_stored),
            ("--sign-by", &self.sign_by, "sign a bundle, with `caulk bundle create --sign`"),
        ];
        flags.into_iter().find(|(_, value, _)| value.is_some()).map_or(Ok(()), |(flag, _, help)| {
            Err(Diagnostic::error(format!("{flag} is not supported")).help(help))
        })
    }
}
