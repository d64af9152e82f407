//! `caulk pull`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, Platform};
use caulk_oci::Store;
use caulk_registry::client::{Registries, RemoteName, Selection};
use clap::{Args, ValueEnum};

use super::copy::platform_of;
use super::secret::Creds;
use super::{Access, Transfer};
use crate::images::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Copy images from a registry into the store, and print their digests
#[derive(Args)]
#[command(after_help = "Examples:
  caulk pull registry.example/shop:2.1
  caulk pull --platform linux/amd64,linux/arm64 --cert-dir certs registry.example/kubernetes:1.34.3")]
pub(crate) struct Pull {
    /// REGISTRY/REPOSITORY[:TAG][@DIGEST]
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<RemoteName>,

    /// The platforms to pull [default: this machine's, or the only one]
    #[arg(long = "platform", value_name = "OS/ARCH", value_delimiter = ',', conflicts_with_all = ["os", "arch", "variant"])]
    platforms: Vec<Platform>,

    /// Pull every platform
    #[arg(long, conflicts_with_all = ["platforms", "os", "arch", "variant"])]
    all_platforms: bool,

    /// The first part of --platform
    #[arg(long)]
    os: Option<String>,

    /// The second part of --platform
    #[arg(long)]
    arch: Option<String>,

    /// The third part of --platform
    #[arg(long)]
    variant: Option<String>,

    /// Pull every tag of the repository
    #[arg(short, long)]
    all_tags: bool,

    /// When to ask the registry
    #[arg(long, value_enum, default_value_t, conflicts_with_all = ["all_tags", "all_platforms"])]
    policy: Policy,

    #[command(flatten)]
    creds: Creds,

    /// Print nothing but digests and errors
    #[arg(short, long)]
    quiet: bool,

    /// Leave the image's signatures and attestations behind
    #[arg(long)]
    remove_signatures: bool,

    #[arg(long, hide = true)]
    decryption_key: Vec<String>,

    #[command(flatten)]
    access: Access,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Policy {
    /// Each time; only blobs that the store lacks are copied
    #[default]
    #[value(aliases = ["newer", "ifnewer"])]
    Always,
    /// Only if the store lacks the image
    Missing,
    /// Not at all: fail if the store lacks the image
    Never,
}

impl Pull {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        if !self.decryption_key.is_empty() {
            let refusal = Diagnostic::error("--decryption-key is not supported");
            return Err(refusal.help("decrypt the image with `skopeo copy`, and load that").into());
        }
        let credential = self.creds.credential()?;
        let registries = Registries {
            credential,
            skips_signatures: self.remove_signatures,
            ..self.access.registries(settings)?
        };
        let store = open_store(settings)?;
        let mut errors = Diagnostics::default();
        for name in &self.images {
            let pulled = self.pull(&registries, &store, name);
            errors.keep(pulled.map_err(|error| error.context(format!("cannot pull {name}"))));
        }
        errors.into_result().map(drop)
    }

    fn pull(
        &self,
        registries: &Registries,
        store: &Store,
        name: &RemoteName,
    ) -> Result<(), Diagnostic> {
        let platforms = self.platforms();
        let suits = |digest: &Digest| platforms.iter().all(|it| store.image(digest, it).is_ok());
        match (self.policy, store.resolve(&name.reference)?.filter(suits)) {
            (Policy::Missing | Policy::Never, Some(digest)) => {
                return terminal::print(format!("{digest}\n"));
            }
            (Policy::Never, None) => return Err(store.not_found(&name.reference)),
            _ => {}
        }
        let selection = match &platforms[..] {
            _ if self.all_platforms => Selection::Everything,
            [] => Selection::Usual,
            platforms => Selection::Platforms(platforms),
        };
        let repository = registries.to_pull(name)?;
        let names = match self.all_tags {
            true => {
                repository.tags()?.iter().map(|tag| name.with_tag(tag)).collect::<Result<_, _>>()?
            }
            false => vec![name.clone()],
        };
        for name in names {
            let transfer = Transfer::start("Pulling", self.quiet);
            let digest =
                repository.pull(store, &name.reference, selection, &|it| transfer.show(it))?;
            drop(transfer);
            if !self.quiet {
                terminal::say(&format!("Pulled {name}"));
            }
            terminal::print(format!("{digest}\n"))?;
        }
        Ok(())
    }

    fn platforms(&self) -> Vec<Platform> {
        let in_parts = platform_of([&self.os, &self.arch, &self.variant]);
        in_parts.map_or_else(|| self.platforms.clone(), |platform| vec![platform])
    }
}
