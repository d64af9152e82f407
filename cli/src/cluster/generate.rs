//! `caulk gen`.

use std::path::{Path, PathBuf};

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Diagnostics, input};
use caulk_image::Reference;
use caulk_secrets::mask;
use caulk_spec::{Cluster, Entry, Spec, edit};
use clap::Args;

use super::config::{Syntax, written};
use super::options::{CommandOptions, ConfigFiles, HostOptions, Login, SetEnv, Which};
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Print the Clusterfile that does what `run` would with the same options
///
/// It needs no host and no image. A password is written as it was given.
#[derive(Args)]
#[command(
    after_help = "Example:\n  caulk gen shop:2.1 --masters 192.0.2.2 -u ops -e REGION=eu -o Clusterfile"
)]
pub(crate) struct Gen {
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<Reference>,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    command: CommandOptions,

    #[command(flatten)]
    configs: ConfigFiles,

    /// A file to write, or `json` to print JSON
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Overwrite that file
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    env: SetEnv,

    #[command(flatten)]
    hosts: HostOptions,

    #[command(flatten)]
    login: Login,
}

impl Gen {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let mut spec = Spec {
            ssh: self.login.ssh(),
            hosts: self.hosts.hosts(&settings.limits)?,
            image: self.images.into_iter().map(Entry::new).collect(),
            ..Spec::default()
        };
        let ids: Vec<String> = spec.image.iter().map(|entry| entry.id().to_owned()).collect();
        self.env.request().apply_to(&mut spec, &ids, &Console::new())?;
        if let Some(first) = spec.image.first_mut() {
            first.set_command(self.command.command());
        }
        edit::add_configs(&mut spec, self.configs.load(&settings.limits)?);
        spec.check()?;
        spec.ssh.pk.iter().for_each(|key| input::note(&settings.expand_home(key)));

        let cluster = Cluster::new(self.which.name(), spec);
        let path = self.output.as_deref().unwrap_or(Path::new("-"));
        Ok(match path.to_str() {
            Some("json") => terminal::print(written(&cluster, Syntax::Json)?),
            Some("-" | "yaml") => terminal::print(written(&cluster, Syntax::Yaml)?),
            _ => save(path, &cluster, self.force),
        }?)
    }
}

/// A new file is private, since a password may be added to it by hand.
fn save(path: &Path, cluster: &Cluster, force: bool) -> Result<(), Diagnostic> {
    if path.is_file() && !force && !terminal::is_stdout(path) {
        return Err(Diagnostic::error(format!("{} exists", path.display()))
            .help("give --force to overwrite a file"));
    }
    let spec = &cluster.spec;
    let text = written(cluster, Syntax::Yaml)?;
    let envs = spec.image.iter().map(|entry| &entry.env).chain([&spec.env]);
    let has_secret = spec.ssh.secrets().next().is_some()
        || envs.flat_map(|env| env.iter()).any(|(key, _)| mask::is_sensitive(key))
        || mask::credential_in(text.as_bytes()).is_some();
    let content = if path.exists() && !has_secret { Content::Plain } else { Content::Secret };
    output::write(path, text.as_bytes(), content)
}
