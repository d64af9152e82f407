//! `caulk bundle create`.

use std::env;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Diagnostics, Source};
use caulk_image::{Platform, Reference};
use caulk_pack::bundle::{Binary, CreateOptions, SecretKey, Since, Syft, assemble};
use caulk_pack::{Forbidden, Remote};
use clap::Args;

use super::destination::Destination;
use super::render::Render;
use super::{inventory, list, medium};
use crate::cluster::FileOptions;
use crate::images::open_store;
use crate::registry::{Access, Transfer, ask_secretly, without_excerpt};
use crate::settings::Settings;
use crate::{forbidden, terminal};

const PASSPHRASE: &str = "CAULK_KEY_PASSPHRASE";

/// Pack a Clusterfile, its images and caulk into one file, and list them
#[derive(Args)]
#[command(after_help = "Examples:
  caulk bundle create -f Clusterfile -o site.tar --sign release.key
  caulk bundle create -o site.tar --split 4GiB --sbom --platform linux/amd64,linux/arm64
  caulk bundle create -o update.tar.zst --since site.json")]
pub(crate) struct Create {
    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    destination: Destination,

    /// The site's platforms; other platforms are left out [default: those of the inventory, or else this machine's with none left out]
    #[arg(long = "platform", value_name = "OS/ARCH", value_delimiter = ',')]
    platforms: Vec<Platform>,

    /// caulk for a platform [default: this one, or caulk-OS-ARCH beside it]
    #[arg(long = "binary", value_name = "OS/ARCH=FILE", value_parser = parse_binary)]
    binaries: Vec<Binary>,

    /// Sign it with this private key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,

    /// Encrypt the Clusterfile's secrets for this age public key [default: those of its SOPS files]
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    encrypt_to: Vec<String>,

    /// Leave out what the site has, going by its `caulk inventory` or by an earlier bundle
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,

    /// Add each image's packages to the bill of materials; this runs syft
    #[arg(long)]
    sbom: bool,

    #[command(flatten)]
    render: Render,

    #[command(flatten)]
    access: Access,
}

impl Create {
    pub(super) fn run(mut self, settings: &Settings) -> Result<(), Diagnostics> {
        if let Some(since) = &self.since {
            medium::refuse_shared_stdin(self.file.file.as_deref(), "--since", since);
        }
        let file = self.file.file.get_or_insert_with(|| "Clusterfile".into());
        let folder = Path::new(".").join(file).with_file_name("");
        let mut forbidden = forbidden::of_operator(settings, &folder)?;
        let key = self.sign.as_deref().map(|file| secret_key(file, &mut forbidden, settings));
        let key = key.transpose()?;
        let options = self.options(forbidden, settings)?;
        self.destination.check()?;
        let store = open_store(settings)?;
        let registries = self.access.registries(settings)?;
        // No blob is pruned while this transaction is open.
        let in_use = store.begin()?;
        let announce =
            |image: &Reference| terminal::say(&format!("Listing the packages of {image}"));
        let syft = self.sbom.then(|| Syft::find(&in_use, &announce)).transpose()?;
        let transfer = Transfer::start("Pulling", false);
        let remote = Remote { registries: &registries, events: &|event| transfer.narrate(event) };
        let mut staged = store.begin()?;
        let store = self.render.complete(&options, &folder, &mut staged, remote, settings)?;
        let (mut draft, notes) = assemble(&store, remote, options)?;
        drop(transfer);
        notes.iter().for_each(terminal::report);

        draft.add_sbom(syft.as_ref())?;
        let written = self.destination.write(&draft, key.as_ref())?;
        if !self.destination.is_stdout() {
            list::print(draft.table())?;
        }
        terminal::say(&format!("Wrote {written} {}", list::summary(draft.table())));
        Ok(())
    }

    fn options(
        &self,
        mut forbidden: Forbidden,
        settings: &Settings,
    ) -> Result<CreateOptions, Diagnostics> {
        let secrets = settings.secrets()?;
        let loaded = self
            .file
            .load_afresh(settings, &secrets, &self.access)?
            .ok_or_else(|| Diagnostic::error("no Clusterfile was given"))?;
        loaded.not_applicable.map_or(Ok(()), Err)?;
        forbidden.add_logins(&loaded.cluster.spec, "the Clusterfile");
        let since =
            self.since.as_ref().map(|file| inventory::read_since(file, settings)).transpose()?;
        let mut platforms = self.platforms.clone();
        if let Some(since) = since.as_ref().filter(|_| platforms.is_empty()) {
            platforms = since.host_platforms(loaded.cluster.name().as_str());
        }
        let keeps_other_platforms = platforms.is_empty();
        if keeps_other_platforms {
            let of_site = since.as_ref().and_then(Since::operator_platform);
            platforms.push(of_site.unwrap_or_else(Platform::native));
        }
        platforms.sort();
        platforms.dedup();
        Ok(CreateOptions {
            cluster: loaded.cluster,
            concealed: loaded.concealed,
            recipients: if self.encrypt_to.is_empty() {
                secrets.readers()
            } else {
                self.encrypt_to.clone()
            },
            keeps_other_platforms,
            binaries: self.binaries(&platforms)?,
            since,
            platforms,
            forbidden,
        })
    }

    /// A binary for each platform, and any others that were given, such as one for the operator's
    /// machine.
    fn binaries(&self, platforms: &[Platform]) -> Result<Vec<Binary>, Diagnostics> {
        let mut binaries = self.binaries.clone();
        let mut errors = Diagnostics::default();
        binaries.reverse();
        binaries.sort_by(|a, b| a.platform.cmp(&b.platform));
        binaries.dedup_by(|a, b| a.platform == b.platform);
        for platform in
            platforms.iter().filter(|&it| self.binaries.iter().all(|given| given.platform != *it))
        {
            binaries.extend(errors.keep(find_binary(platform)));
        }
        errors.into_result().map(|_| binaries)
    }
}

fn find_binary(platform: &Platform) -> Result<Binary, Diagnostic> {
    let own = env::current_exe()
        .map_err(|error| Diagnostic::error(format!("cannot find caulk itself: {error}")))?;
    let beside = own.with_file_name(platform.release_name());
    let file = if *platform == Platform::native() { own } else { beside };
    if !file.is_file() {
        return Err(Diagnostic::error(format!("there is no caulk binary for {platform}"))
            .help(format!("give --binary {platform}=FILE, or put it at {}", file.display())));
    }
    Ok(Binary { platform: platform.clone(), file })
}

/// Reads the signing key, and adds it to `forbidden`.
fn secret_key(
    file: &Path,
    forbidden: &mut Forbidden,
    settings: &Settings,
) -> Result<SecretKey, Diagnostic> {
    let pem = Source::read(file, settings.limits.file_bytes).map_err(without_excerpt)?;
    let ask = |_| ask_secretly("Passphrase", &format!("the key is encrypted: set {PASSPHRASE}"));
    let key = SecretKey::from_pem(&pem, || env::var(PASSPHRASE).or_else(ask))?;
    forbidden.add_signing_key(&pem, &key);
    Ok(key)
}

fn parse_binary(text: &str) -> Result<Binary, Diagnostic> {
    let (platform, file) =
        text.split_once('=').ok_or_else(|| Diagnostic::error("it has no `=`"))?;
    Ok(Binary { platform: platform.parse()?, file: file.into() })
}
