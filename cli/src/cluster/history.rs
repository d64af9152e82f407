//! `caulk history`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::report::{self, RunReport, TaskRun};
use caulk_spec::record::AppliedBundle;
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
    let has_bundles = runs.iter().any(|run| run.bundle.is_some());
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
    if !has_bundles {
        let header = ["RUN", "STARTED", "TOOK", "STATE", "BY", "REQUEST"];
        return print_table(header, runs.into_iter().map(row));
    }
    let with_bundle = |run: RunReport| {
        let bundle = run.bundle.as_ref().map(|it| (it.digest.short(), signer(it)));
        let (digest, signer) = bundle.unwrap_or_default();
        let [serial, started, took, state, operator, request] = row(run);
        [serial, started, took, state, operator, request, digest, signer]
    };
    let header = ["RUN", "STARTED", "TOOK", "STATE", "BY", "REQUEST", "BUNDLE", "SIGNER"];
    print_table(header, runs.into_iter().map(with_bundle))
}

fn signer(bundle: &AppliedBundle) -> String {
    match &bundle.signer {
        None => "not signed".to_owned(),
        Some(signer) if bundle.signer_trusted => signer.to_string(),
        Some(signer) => format!("{signer} (not checked)"),
    }
}

fn print_steps(run: RunReport) -> Result<(), Diagnostic> {
    let row = |step: TaskRun| {
        let details: Vec<String> =
            step.lines.iter().map(|line| format!("$ {line}")).chain(step.error).collect();
        [step.title, step.host, step.state.to_string(), details.join("\n")]
    };
    if let Some(bundle) = &run.bundle {
        terminal::print(format!("Bundle: {}\nSigner: {}\n\n", bundle.digest, signer(bundle)))?;
    }
    print_table(["STEP", "HOST", "STATE", "LINES"], run.steps.into_iter().map(row))
}
