//! `caulk node publish`.

use std::env;
use std::path::PathBuf;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_registry::client::{Credential, Destination, Published};
use clap::Args;

use crate::registry::Access;
use crate::settings::Settings;
use crate::terminal;

const USERNAME: &str = "CAULK_REGISTRY_USERNAME";
const PASSWORD: &str = "CAULK_REGISTRY_PASSWORD";

/// Push every image in a registry's folder to another registry
#[derive(Args)]
#[command(
    after_help = "The login is taken from CAULK_REGISTRY_USERNAME and CAULK_REGISTRY_PASSWORD.

Example:
  caulk node publish ./registry --to registry.example:5000/edge"
)]
pub(crate) struct Publish {
    /// The folder that holds docker/registry/v2
    folder: PathBuf,

    /// The registry, and a path to put before each repository
    #[arg(long, value_name = "HOST[:PORT][/PREFIX]")]
    to: Destination,

    /// Take any certificate, and plain HTTP
    #[arg(long)]
    insecure: bool,
}

impl Publish {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let mut registries = Access::default().registries_with_no_logins(settings)?;
        registries.credential = credential()?;
        registries.http.trust.skips_verification = self.insecure;
        registries.cert_roots.push("/etc/containerd/certs.d".into());
        Ok(registries.publish(&self.folder, &self.to, &|event| match event {
            Published::Image(name) => terminal::say(&format!("Pushed {name}")),
            Published::Warning(warning) => terminal::report(&warning),
        })?)
    }
}

fn credential() -> Result<Option<Credential>, Diagnostic> {
    match [USERNAME, PASSWORD].map(|name| env::var(name).ok().filter(|value| !value.is_empty())) {
        [Some(user), Some(password)] => Ok(Some(Credential::Password { user, password })),
        [None, None] => Ok(None),
        _ => Err(Diagnostic::error(format!("only one of {USERNAME} and {PASSWORD} is set"))
            .help("give the registry both a username and a password, or neither")),
    }
}
