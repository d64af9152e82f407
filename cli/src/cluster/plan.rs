//! `caulk plan`.

use std::process::ExitCode;

use caulk_base::{Code, Diagnostic};
use caulk_engine::report::PlanReport;
use caulk_engine::{Mode, Proposal, RunOptions, Share, Stream};
use clap::Args;

use super::apply::{Requested, Wanted};
use super::change::report_retained;
use super::options::{IgnoredChecks, KubeconfigChoice, Wait, batch};
use crate::Outcome;
use crate::settings::Settings;
use crate::terminal::{self, Console, Format, Palette};

const THERE_IS_WORK: u8 = 3;

/// Print what `apply` would do, and change nothing
#[derive(Args)]
#[command(after_help = "Examples:
  caulk plan -f Clusterfile
  caulk plan -f Clusterfile -v             # with every command, file and variable
  caulk plan -f Clusterfile --check -o json")]
pub(crate) struct Plan {
    /// Exit with 3 if there is something to do, or a host or an object is not as it was left; fail if one cannot be looked at
    #[arg(long)]
    check: bool,

    /// Go by the record, and log in to no host
    #[arg(long)]
    offline: bool,

    /// Take the step of this image or app as finished by hand
    #[arg(long, value_name = "NAME")]
    mark_done: Vec<String>,

    /// Plan an upgrade of this many workers at a time, such as 5 or 20% [default: 10%]
    #[arg(long, value_name = "N", value_parser = batch)]
    batch: Option<Share>,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    wanted: Wanted,

    #[command(flatten)]
    kubeconfig: KubeconfigChoice,

    /// Plan as `apply --rebuilt` would
    #[arg(long, conflicts_with = "offline", help_heading = "Kubernetes by kubeconfig")]
    rebuilt: bool,
}

impl Plan {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let mut context = self.kubeconfig.context(settings)?;
        let Requested { name, request, bundled, .. } =
            self.wanted.for_preview().request(&context, false, settings)?;
        if let Some(images) = &bundled {
            context.store = images.preview()?;
        }
        let mode = if self.offline { Mode::Offline } else { Mode::Online };
        let cluster = super::open(&context, &name)?.ignoring(self.ignored.checks());
        let options = RunOptions {
            done_by_hand: self.mark_done,
            batch: self.batch,
            skips_wait: self.wait.no_wait,
            is_rebuilt: self.rebuilt,
            ..RunOptions::default()
        };
        let proposal =
            Proposal::new(cluster.with_options(options), request, mode, &Console::new())?;
        report_retained(&proposal);
        let report = proposal.report()?;
        match self.output {
            Format::Json => terminal::print_json(&report)?,
            Format::Text => print(&report)?,
        }
        if self.check && !report.unknown.is_empty() {
            let message = format!("the check could not look at {}", report.unknown.join(", "));
            let help = "mend what the warnings name; --offline would check the record alone";
            return Err(Diagnostic::coded(Code::CheckIncomplete, message).help(help).into());
        }
        Ok(if self.check && !(proposal.plan().is_empty() && report.drift.is_empty()) {
            THERE_IS_WORK.into()
        } else {
            ExitCode::SUCCESS
        })
    }
}

/// Prints the plan as a command's result.
pub(super) fn print(report: &PlanReport) -> Result<(), Diagnostic> {
    let servers: String = report.api_servers.iter().map(|server| format!("{server}\n")).collect();
    let plan = terminal::plan::text(report, Palette::of(Stream::Out));
    terminal::print(format!("{}{plan}", terminal::printable(&servers)))
}

/// The plan with no colours, as short or as whole as the user has asked for.
pub(super) fn text(report: &PlanReport) -> String {
    terminal::plan::text(report, Palette::PLAIN)
}
