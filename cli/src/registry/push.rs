//! `caulk push`.

use std::path::PathBuf;

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::Digest;
use caulk_oci::{Store, media_type};
use caulk_registry::client::{Registries, RemoteName};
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
  caulk push --creds ops shop:2.1 registry.example/team/shop:2.1")]
pub(crate) struct Push {
    /// A name, or the start of a digest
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
    remove_signatures: bool,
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
        let image = find(&store, &self.image)?;
        let name = self.destination.clone().map_or_else(|| self.image.parse(), Ok)?;
        let digest = self
            .push(settings, &store, &image.digest, &name)
            .map_err(|error| error.context(format!("cannot push {name}")))?;
        if digest != image.digest {
            let narrowed =
                format!("the store has only a part of {}, so {name} has a new digest", self.image);
            terminal::report(
                &Diagnostic::warning(narrowed).help("pull it with --all-platforms to keep it"),
            );
        }
        if let Some(file) = &self.digestfile {
            output::write(file, digest.to_string().as_bytes(), Content::Plain)?;
        }
        if self.rm {
            let mut transaction = store.begin()?;
            image.names.iter().for_each(|name| transaction.remove_name(name));
            transaction.commit()?;
        }
        if !self.quiet {
            terminal::say(&format!("Pushed {name}"));
        }
        Ok(terminal::print(format!("{digest}\n"))?)
    }

    fn push(
        &self,
        settings: &Settings,
        store: &Store,
        image: &Digest,
        name: &RemoteName,
    ) -> Result<Digest, Diagnostic> {
        let stored = store.blobs().document(image)?.0.media_type;
        let is_oci = [media_type::INDEX, media_type::MANIFEST].contains(&stored.as_str());
        if self.format.is_some_and(|format| (format == Format::Oci) != is_oci) {
            return Err(Diagnostic::error(format!("--format cannot convert it from {stored}"))
                .help("leave out --format, or convert it with `skopeo copy`"));
        }
        let credential = self.creds.credential()?;
        let repository =
            Registries { credential, ..self.access.registries(settings)? }.to_push(name)?;
        let transfer = Transfer::start("Pushing", self.quiet);
        let against_pruning = store.begin()?;
        repository.push(image, &name.reference, against_pruning.blobs(), &|it| transfer.show(it))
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
