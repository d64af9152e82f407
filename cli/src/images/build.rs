//! `caulk build`.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostics;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::SealerExtension;
use caulk_pack::{BuildOptions, FoundImage, Remote};
use caulk_registry::client::Registries;
use caulk_spec::Ssh;
use clap::{ArgAction, Args};

use super::{open_store, parse_new_name};
use crate::registry::{Access, Transfer};
use crate::settings::Settings;
use crate::{forbidden, terminal};

/// Build an image from a Kubefile, and print its digest
#[derive(Args)]
#[command(after_help = "Examples:
  caulk build -t shop:2.1 .
  caulk build -t shop:2.1 --platform linux/amd64,linux/arm64 --build-arg VERSION=2.1 shop")]
pub(crate) struct Build {
    /// The folder that holds the Kubefile and the files that it copies
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// A name for the image; may be repeated
    #[arg(short, long = "tag", visible_alias = "manifest", value_name = "NAME", required = true, value_parser = parse_new_name)]
    tags: Vec<Reference>,

    /// The Kubefile [default: Sealfile, Kubefile, Dockerfile or Containerfile in the folder]
    #[arg(short, long)]
    file: Option<PathBuf>,

    /// The platforms to build for [default: any, or this machine's if the image holds a binary]
    #[arg(long = "platform", value_name = "OS/ARCH", value_delimiter = ',')]
    platforms: Vec<Platform>,

    /// A value for an ARG; with no `=`, it comes from the environment
    #[arg(long = "build-arg", value_name = "KEY=VALUE", value_parser = parse_variable)]
    build_args: Vec<(String, String)>,

    /// A label, set over the Kubefile's
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    labels: Vec<(String, String)>,

    /// A default env value, set over the Kubefile's; with no `=`, it comes from the environment
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_variable)]
    env: Vec<(String, String)>,

    /// The stage to build [default: the last]
    #[arg(long, value_name = "STAGE")]
    target: Option<String>,

    /// The patterns of files to leave out [default: .containerignore or .dockerignore]
    #[arg(long, value_name = "FILE")]
    ignorefile: Option<PathBuf>,

    /// sealer's image type [default: the base's, or app-installer]
    #[arg(long = "type", value_name = "TYPE", value_parser = [SealerExtension::KUBE_INSTALLER, SealerExtension::APP_INSTALLER])]
    installer: Option<String>,

    /// With false, take in no container images
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true")]
    save_image: bool,

    /// Leave the container images' signatures behind, and with them the platforms that only they need
    #[arg(long)]
    remove_signatures: bool,

    /// The version of Kubernetes to render charts for, to find their container images [default: 1.34.0]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,

    /// No build is cached, so this changes nothing
    #[arg(long, hide = true)]
    no_cache: bool,

    #[command(flatten)]
    access: Access,
}

impl Build {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let options = BuildOptions {
            forbidden: forbidden::of_operator(settings, &self.folder)?,
            folder: self.folder,
            kubefile: self.file,
            ignore_file: self.ignorefile,
            platforms: self.platforms,
            build_args: self.build_args.into_iter().collect(),
            labels: self.labels,
            env: self.env,
            target: self.target,
            installer: self.installer,
            names: self.tags,
            skips_containers: !self.save_image,
            kube_version: self.kube_version,
            ..BuildOptions::default()
        };
        let skips_signatures = self.remove_signatures;
        let registries = Registries { skips_signatures, ..self.access.registries(settings)? };
        let digest = build(settings, options, &registries)?;
        Ok(terminal::print(format!("{digest}\n"))?)
    }
}

/// Builds a folder for `run`. `login` is the SSH login that the image is about to be run with.
pub(crate) fn build_folder(
    settings: &Settings,
    folder: &Path,
    name: &Reference,
    login: &Ssh,
    has_yes: bool,
) -> Result<Digest, Diagnostics> {
    let folder = folder.to_owned();
    let names = vec![name.clone()];
    let mut forbidden = forbidden::of_operator(settings, &folder)?;
    forbidden.add_login(login, "this command");
    let options = BuildOptions { folder, names, forbidden, ..BuildOptions::default() };
    build(settings, options, &Access::for_running(has_yes).registries(settings)?)
}

fn build(
    settings: &Settings,
    options: BuildOptions,
    registries: &Registries,
) -> Result<Digest, Diagnostics> {
    // `COPY . .` must not take the store, or any credentials, into an image.
    let options = BuildOptions { private_folders: settings.own_folders()?, ..options };
    let store = open_store(settings)?;
    let mut transaction = store.begin()?;
    let transfer = Transfer::start("Pulling", false);
    let remote = Remote { registries, events: &|event| transfer.narrate(event) };
    let built = caulk_pack::build(&store, &transaction, remote, &options)?;
    drop(transfer);
    built.warnings.iter().for_each(terminal::report);
    for FoundImage { image, place } in &built.containers {
        let signed = if image.signatures.is_empty() { "" } else { ", with signatures," };
        terminal::say(&format!(
            "Found {} ({}){signed} in {place}",
            image.name,
            image.digest.short()
        ));
    }
    let names = &options.names;
    names.iter().for_each(|name| transaction.set_name(name, &built.digest));
    transaction.commit()?;
    names
        .iter()
        .for_each(|name| terminal::say(&format!("Built {name} ({})", built.digest.short())));
    Ok(built.digest)
}

pub(crate) fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "")) {
        ("", _) => Err("the key is empty"),
        (key, value) => Ok((key.to_owned(), value.to_owned())),
    }
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = parse_label(text)?;
    if text.contains('=') {
        return Ok((key, value));
    }
    let value =
        std::env::var(&key).map_err(|_| "it has no `=`, and is not set in the environment")?;
    Ok((key, value))
}
