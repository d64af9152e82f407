//! `caulk history`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::report::{self, RunReport, TaskRun};
use clap::Args;

use super::options::Which;
use crate::settings::Settings;
use crate::terminal::{self, Format, print_table};

/// List a cluster's runs, or the steps of one
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk history\n  caulk history 7")]
pub(crate) struct History {
    /// The number of one run
    run: Option<u64>,

    #[command(flatten)]
    which: Which,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

impl History {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let cluster = self.which.look_at(&context)?;
        Ok(match (self.run, self.output) {
            (None, Format::Json) => terminal::print_json(&report::history(&cluster)?),
            (None, Format::Text) => print_runs(report::history(&cluster)?),
            (Some(serial), Format::Json) => terminal::print_json(&report::run(&cluster, serial)?),
            (Some(serial), Format::Text) => print_steps(report::run(&cluster, serial)?),
        }?)
    }
}

fn print_runs(runs: Vec<RunReport>) -> Result<(), Diagnostic> {
    let row = |run: RunReport| {
        let started = run.started.map(|time| format!("{time:.0}")).unwrap_or_default();
        let took = run
            .started
            .zip(run.ended)
            .map(|(start, end)| format!("{:.1} s", end.duration_since(start).as_secs_f64()));
        [
            run.serial.to_string(),
            started,
            took.unwrap_or_default(),
            run.state.to_string(),
            run.operator.unwrap_or_default(),
            run.request,
        ]
    };
    print_table(["RUN", "STARTED", "TOOK", "STATE", "BY", "REQUEST"], runs.into_iter().map(row))
}

fn print_steps(run: RunReport) -> Result<(), Diagnostic> {
    let row = |step: TaskRun| {
        let details: Vec<String> =
            step.lines.iter().map(|line| format!("$ {line}")).chain(step.error).collect();
        [step.title, step.host, step.state.to_string(), details.join("\n")]
    };
    print_table(["STEP", "HOST", "STATE", "LINES"], run.steps.into_iter().map(row))
}
