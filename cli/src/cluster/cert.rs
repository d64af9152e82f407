//! `caulk cert`.

use caulk_base::Diagnostics;
use caulk_engine::kubernetes::{HostCertificate, certificates};
use caulk_engine::{Context, Request};
use clap::Args;
use jiff::Timestamp;

use super::change::{change, execute};
use super::maintenance::Maintenance;
use super::options::{Execution, Which};
use crate::settings::Settings;
use crate::terminal::{self, Console, Format, print_table};

/// Show when the masters' certificates expire, renew them, or add names to the API's
#[derive(Args)]
#[command(after_help = "Examples:
  caulk cert
  caulk cert --renew --dry-run
  caulk cert --renew
  caulk cert --alt-names api.example.com,192.0.2.100")]
pub(crate) struct Cert {
    #[command(flatten)]
    which: Which,

    /// Renew all but the authorities, and restart the masters' control planes one at a time
    #[arg(long, conflicts_with = "output")]
    renew: bool,

    /// Add names or addresses to CertSANS, and so to the API servers' certificates
    #[arg(long, value_delimiter = ',', value_name = "NAMES", conflicts_with = "output")]
    alt_names: Vec<String>,

    /// How to print them
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    maintenance: Maintenance,
}

impl Cert {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        if self.maintenance.dry_run && !(self.renew && self.alt_names.is_empty()) {
            crate::args::misuse("--dry-run goes with --renew alone");
        }
        let context = super::context(settings)?;
        if !self.renew && self.alt_names.is_empty() {
            return self.show(&context);
        }
        let name = self.which.to_change(&context, false)?;
        // Names can be added only to a cluster that runs, which renewing may be needed for.
        if self.renew {
            let console = Console::new();
            let request = Request::RenewCertificates;
            if let Some(proposal) = self.maintenance.propose(&context, &name, request, &console)? {
                execute(proposal, console)?;
            }
        }
        if self.alt_names.is_empty() {
            return Ok(());
        }
        let execution = Execution::supervised(self.maintenance.supervision);
        change(super::lock(&context, &name)?, Request::AltNames(self.alt_names), &execution, false)
    }

    fn show(&self, context: &Context) -> Result<(), Diagnostics> {
        let (certificates, failures) =
            certificates(&self.which.look_at(context)?, &Console::new())?;
        let row = |HostCertificate { host, certificate: it }| {
            [host, it.name, expiry(it.expires), it.names.join("\n")]
        };
        match self.output {
            Format::Json => terminal::print_json(&certificates),
            Format::Text => print_table(
                ["HOST", "CERTIFICATE", "EXPIRES", "NAMES"],
                certificates.into_iter().map(row),
            ),
        }?;
        failures.into_result().map(drop)
    }
}

pub(super) fn expiry(time: Timestamp) -> String {
    let day = time.strftime("%Y-%m-%d");
    let left = time.duration_since(Timestamp::now());
    match left.as_hours() {
        _ if left.is_negative() => format!("{day} (expired)"),
        hours @ ..48 => format!("{day} (in {hours} h)"),
        hours => format!("{day} (in {} days)", hours / 24),
    }
}
