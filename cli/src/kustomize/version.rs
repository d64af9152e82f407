//! `kustomize version`, which other programs read to learn what they may ask for.

use std::process::ExitCode;

use caulk_kustomize::KUSTOMIZE_VERSION;
use clap::{Args, ValueEnum};

use crate::{Outcome, terminal};

/// Print the version of kustomize that caulk matches
#[derive(Args)]
#[command(after_help = "Example:\n  caulk kustomize version -o json")]
pub(super) struct Version {
    /// Give caulk's own version too, in this form
    #[arg(short, long, value_name = "FORM")]
    output: Option<Form>,

    /// Print the form of kustomize 4
    #[arg(long, hide = true, conflicts_with = "output")]
    short: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Json,
    Yaml,
}

impl Version {
    pub(super) fn run(self) -> Outcome {
        let version = format!("v{KUSTOMIZE_VERSION}");
        let own = env!("CARGO_PKG_VERSION");
        terminal::print(match self.output {
            Some(Form::Json) => {
                terminal::json(&serde_json::json!({"version": version, "caulk": own}))?
            }
            Some(Form::Yaml) => format!("version: {version}\ncaulk: {own}\n"),
            None if self.short => format!("{{{version}  }}\n"),
            None => format!("{version}\n"),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
