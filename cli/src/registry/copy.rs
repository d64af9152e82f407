//! `caulk registry copy` and `caulk registry sync`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::Platform;
use caulk_oci::Store;
use caulk_registry::client::{Destination, Registries, Relay, RemoteName};
use clap::Args;

use super::{Access, Transfer};
use crate::images::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Copy an image to another registry, under the same repository and tag, and print its name there
#[derive(Args)]
#[command(after_help = "Example:\n  caulk registry copy quay.io/team/web:1 registry.example:5000")]
pub(crate) struct CopyImage {
    /// [REGISTRY/]REPOSITORY[:TAG][@DIGEST]
    image: RemoteName,

    /// HOST[:PORT][/PREFIX]
    destination: Destination,

    #[command(flatten)]
    options: Options,
}

/// Copy every tag of a registry to another, and print their names there
///
/// It deletes nothing, and sends only what the destination lacks.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk registry sync 127.0.0.1:5000 registry.example/site")]
pub(crate) struct SyncRegistry {
    /// HOST[:PORT][/PREFIX]
    source: Destination,

    /// HOST[:PORT][/PREFIX]
    destination: Destination,

    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// Copy every platform, which is the default, and keeps the digests
    #[arg(short, long, conflicts_with_all = ["override_os", "override_arch", "override_variant"])]
    all: bool,

    /// Copy only the platform with this system
    #[arg(long, value_name = "OS")]
    override_os: Option<String>,

    /// Copy only the platform with this architecture
    #[arg(long, value_name = "ARCH")]
    override_arch: Option<String>,

    /// Copy only the platform with this variant
    #[arg(long, value_name = "VARIANT")]
    override_variant: Option<String>,

    /// Replace a tag even if it loses platforms
    #[arg(long)]
    force: bool,

    /// Leave signatures and attestations behind
    #[arg(long)]
    remove_signatures: bool,

    #[command(flatten)]
    access: Access,
}

impl CopyImage {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let (registries, store) = self.options.open(settings)?;
        let to = self.destination.name_for(&self.image.reference)?.in_full().parse()?;
        Ok(copy(&self.options.relay(&registries, &store), &self.image, &to)?)
    }
}

impl SyncRegistry {
    /// One image that fails holds up no other.
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let (registries, store) = self.options.open(settings)?;
        let relay = self.options.relay(&registries, &store);
        let repositories = registries.repositories(&self.source)?;
        let Some(first) = repositories.first() else {
            let emptiness = Diagnostic::warning("the source has no repository, so none is copied");
            terminal::report(&emptiness.help("check its port and its prefix"));
            return Ok(());
        };
        // A destination that is down is found out once, and not for each tag.
        registries.to_push(&self.destination.name(first, "latest")?)?;
        let mut errors = Diagnostics::default();
        for repository in &repositories {
            let tags = registries.image_tags(&self.source, repository);
            let tags = tags.map_err(|error| error.context(format!("cannot list {repository}")));
            for tag in errors.keep(tags).unwrap_or_default() {
                let name = |place: &Destination| place.name(repository, &tag);
                errors.keep(
                    name(&self.source)
                        .and_then(|from| copy(&relay, &from, &name(&self.destination)?)),
                );
            }
        }
        errors.into_result().map(drop)
    }
}

impl Options {
    fn open(&self, settings: &Settings) -> Result<(Registries, Store), Diagnostic> {
        let skips_signatures = self.remove_signatures;
        let registries = Registries { skips_signatures, ..self.access.registries(settings)? };
        Ok((registries, open_store(settings)?))
    }

    fn relay<'a>(&self, registries: &'a Registries, store: &'a Store) -> Relay<'a> {
        let parts = [&self.override_os, &self.override_arch, &self.override_variant];
        Relay { registries, store, platform: platform_of(parts), may_narrow: self.force }
    }
}

/// The platform that flags for its system, architecture and variant name, if any is given.
pub(super) fn platform_of(parts: [&Option<String>; 3]) -> Option<Platform> {
    let [os, arch, variant] = parts.map(Option::as_deref);
    let native = Platform::native();
    os.or(arch).or(variant)?;
    Some(Platform::new(os.unwrap_or("linux"), arch.unwrap_or(native.architecture()), variant))
}

fn copy(relay: &Relay<'_>, from: &RemoteName, to: &RemoteName) -> Result<(), Diagnostic> {
    let transfer = Transfer::start("Copying", false);
    let copied = relay.copy(from, to, &|it| transfer.show(it));
    drop(transfer);
    let copied = copied.map_err(|error| error.context(format!("cannot copy {from}")))?;
    copied.warning.iter().for_each(terminal::report);
    terminal::print(format!("{to}\n"))
}
