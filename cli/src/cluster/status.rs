//! `caulk status`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::report;
use clap::Args;

use super::options::Which;
use crate::settings::Settings;
use crate::terminal::{self, Format, print_table};

/// Show a cluster's hosts, images and apps, by its record
#[derive(Args)]
#[command(after_help = "Example:\n  caulk status --cluster edge -o json")]
pub(crate) struct Status {
    #[command(flatten)]
    which: Which,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

impl Status {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let (status, warning) = self.which.look_at(&super::context(settings)?)?.status();
        warning.iter().for_each(terminal::report);
        Ok(match self.output {
            Format::Json => terminal::print_json(&status),
            Format::Text => print_text(status),
        }?)
    }
}

fn print_text(status: report::Status) -> Result<(), Diagnostic> {
    terminal::print(format!(
        "Cluster {} (id {}), after run {}\n\n",
        status.cluster, status.id, status.serial
    ))?;
    let hosts = status.hosts.into_iter();
    let row = |host: report::HostStatus| {
        [
            host.address,
            host.roles.join(","),
            host.platform.unwrap_or_default(),
            host.state.to_string(),
        ]
    };
    print_table(["HOST", "ROLES", "PLATFORM", "STATE"], hosts.map(row))?;

    let row = |image: report::ImageStatus| {
        let remembered =
            image.env.into_iter().chain(image.command.iter().map(|line| format!("$ {line}")));
        [image.id, image.name, image.state.to_string(), remembered.collect::<Vec<_>>().join("\n")]
    };
    section(["ID", "IMAGE", "STATE", "REMEMBERS"], status.images.into_iter().map(row).collect())?;
    let row =
        |app: report::AppStatus| [app.name, app.image, app.launch.join(","), app.state.to_string()];
    section(["APP", "IMAGE", "LAUNCH", "STATE"], status.apps.into_iter().map(row).collect())?;
    let row = |problem: report::Problem| {
        [problem.host, problem.app.or(problem.image).unwrap_or_default(), problem.error]
    };
    section(["FAILED ON", "WHAT", "ERROR"], status.problems.into_iter().map(row).collect())
}

fn section<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
) -> Result<(), Diagnostic> {
    if rows.is_empty() {
        return Ok(());
    }
    terminal::print("\n")?;
    print_table(header, rows)
}
