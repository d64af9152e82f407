//! `helmfile print-env`.

use std::process::ExitCode;

use caulk_base::Diagnostic;
use caulk_helmfile::{Matched, Order, State};
use clap::{Args, ValueEnum};

use super::{Frame, output};
use crate::{Outcome, terminal};

/// Print each state file's environment with its merged values, decrypted secrets included
#[derive(Args)]
#[command(after_help = "Example:\n  caulk helmfile print-env -e production --output json")]
pub(super) struct PrintEnv {
    /// A document for each file, or one array
    #[arg(long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl PrintEnv {
    pub(super) fn run(self, frame: &Frame) -> Outcome {
        terminal::print(match self.output {
            Format::Yaml => of_each(frame, |state| Ok(state.environment_as_yaml()))?.join("---\n"),
            Format::Json => match of_each(frame, State::environment_as_json)? {
                none if none.is_empty() => "[\n\n]\n".to_owned(),
                all => output::escaped(format!("{:#}\n", serde_json::Value::Array(all))),
            },
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn of_each<T>(
    frame: &Frame,
    report: fn(&State) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Diagnostic> {
    let mut reports = Vec::new();
    let matched = frame.helmfile.visit(Order::Forward, &mut |state| {
        reports.push(report(state)?);
        Ok(true)
    })?;
    // As in helmfile, it is no failure that no file defines the environment.
    if let Matched::None(why) = matched {
        frame.helmfile.report(why.into_warning());
    }
    Ok(reports)
}
