//! `caulk config`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_spec::{Cluster, Secret};
use clap::{Args, ValueEnum};

use super::options::{FileOptions, Which};
use crate::settings::Settings;
use crate::terminal;

/// Print the recorded Spec, or with -f a file's, as caulk/v1
///
/// With -f it needs no host and no image, and so checks a file or converts one from sealos or
/// sealer. SSH credentials and secrets are shown as references.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  caulk config --cluster edge\n  caulk config -f Clusterfile -o json\n  caulk config -f Clusterfile --environment north --explain spec.ssh"
)]
pub(crate) struct Config {
    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    which: Which,

    /// Say which file and line set this field, such as spec.ssh.port, and which it overrode
    #[arg(long, value_name = "FIELD", requires = "file")]
    explain: Option<String>,

    /// Print the passwords, tokens and keys that were given as plain values, not references to them
    #[arg(long, conflicts_with = "file")]
    show_passwords: bool,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Syntax,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum Syntax {
    #[default]
    #[value(alias = "text")]
    Yaml,
    Json,
}

impl Config {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let (name, mut spec) = match self.file.load(settings, &self.which)? {
            Some((loaded, _)) => {
                if let Some(field) = &self.explain {
                    return Ok(super::explain::print(&loaded.explain(field)?, self.output)?);
                }
                if let Some(reason) = loaded.not_applicable {
                    terminal::report(&reason.into_warning().context("this cannot be applied"));
                }
                (
                    self.which.cluster.unwrap_or_else(|| loaded.cluster.name().clone()),
                    loaded.concealed.conceal_in(loaded.cluster.spec)?,
                )
            }
            None => {
                let context = super::context(settings)?;
                let cluster = self.which.look_at(&context)?;
                (cluster.name().clone(), cluster.secrets().spec_to_show(self.show_passwords)?)
            }
        };
        spec.secrets_mut().for_each(Secret::hide);
        Ok(terminal::print(written(&Cluster::new(name, spec), self.output)?)?)
    }
}

pub(super) fn written(cluster: &Cluster, syntax: Syntax) -> Result<String, Diagnostic> {
    match syntax {
        Syntax::Yaml => cluster.to_yaml(),
        Syntax::Json => terminal::json(cluster),
    }
}
