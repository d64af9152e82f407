//! `caulk version`, and what `--debug` says.

use caulk_base::Diagnostic;
use caulk_image::Platform;
use clap::{Args, ValueEnum};

use crate::registry::Access;
use crate::settings::Settings;
use crate::terminal;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Print caulk's version
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk version\n  caulk version --short")]
pub(crate) struct Version {
    /// Print only the number
    #[arg(long)]
    short: bool,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Yaml,
    Json,
}

impl Version {
    pub(super) fn run(self) -> Result<(), Diagnostic> {
        let platform = Platform::native().to_string();
        match self.output {
            _ if self.short => terminal::print(format!("{VERSION}\n")),
            Format::Yaml => terminal::print(format!("caulk: {VERSION}\nplatform: {platform}\n")),
            Format::Json => {
                terminal::print_json(&serde_json::json!({"caulk": VERSION, "platform": platform}))
            }
        }
    }
}

/// Says which caulk this is, and which folders and registry its settings lead to.
pub(crate) fn describe_setup(settings: &Settings) -> Result<(), Diagnostic> {
    let registries = Access::default().registries_with_no_logins(settings)?;
    let implied = if registries.implies_docker_hub { "docker.io" } else { "none" };
    let lines = [
        format!("caulk {VERSION} for {}", Platform::native()),
        format!("images: {}", settings.images()?.display()),
        format!("records: {}", settings.clusters()?.display()),
        format!("logs: {}", settings.logs()?.display()),
        format!("default registry: {}", registries.default_registry.as_deref().unwrap_or(implied)),
        format!("offline: {}", registries.http.offline),
    ];
    lines.iter().for_each(|line| terminal::say_anyway(&format!("debug: {line}")));
    Ok(())
}
