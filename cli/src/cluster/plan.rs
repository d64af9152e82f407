//! `caulk plan`.

use std::process::ExitCode;

use caulk_base::Diagnostic;
use caulk_engine::report::{DriftKind, DriftReport, PlanReport, StepReport, TaskReport};
use caulk_engine::{Mode, Proposal, RunOptions, Share};
use clap::Args;

use super::apply::{Requested, Wanted};
use super::change::report_retained;
use super::options::{IgnoredChecks, KubeconfigChoice, Wait, batch};
use crate::Outcome;
use crate::settings::Settings;
use crate::terminal::{self, Console, Format};

const THERE_IS_WORK: u8 = 3;

/// Print what `apply` would do, and change nothing
#[derive(Args)]
#[command(after_help = "Examples:
  caulk plan -f Clusterfile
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
        let Requested { name, request, bundled, .. } =
            self.wanted.for_preview().request(settings)?;
        let mut context = self.kubeconfig.context(settings)?;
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
            Format::Text => {
                let servers = report.api_servers.iter().map(|server| format!("{server}\n"));
                let text: String = servers.chain([text(&report)]).collect();
                terminal::print(terminal::printable(&text).as_bytes())?;
            }
        }
        if self.check && !report.unknown.is_empty() {
            let message = format!("the check could not look at {}", report.unknown.join(", "));
            let help = "mend what the warnings name; --offline would check the record alone";
            return Err(Diagnostic::error(message).help(help).into());
        }
        Ok(if self.check && !(proposal.plan().is_empty() && report.drift.is_empty()) {
            THERE_IS_WORK.into()
        } else {
            ExitCode::SUCCESS
        })
    }
}

pub(super) fn text(report: &PlanReport) -> String {
    let mut text: String = report.drift.iter().map(|it| drift_text(it) + "\n").collect();
    text.extend(report.steps.iter().zip(1..).map(|(step, number)| step_text(step, number)));
    let removals: Vec<String> =
        report.removals.iter().map(|what| format!("{} {}", what.kind, what.name)).collect();
    if !removals.is_empty() {
        text += &format!("This removes: {}\n", removals.join(", "));
        text += &super::foreign::text(&report.foreign_files);
    }
    text.extend(report.repeats.iter().map(|repeat| format!("{repeat}\n")));
    if text.is_empty() { nothing_to_do(&report.unknown) + "\n" } else { text }
}

pub(super) fn nothing_to_do(unknown_hosts: &[String]) -> String {
    match unknown_hosts {
        [] => "Nothing to do.".to_owned(),
        hosts => {
            format!("Nothing to do by the record. The state of {} is unknown.", hosts.join(", "))
        }
    }
}

pub(super) fn drift_text(drift: &DriftReport) -> String {
    let host = &drift.host;
    let image = drift.image.as_deref().unwrap_or_default();
    match drift.kind {
        DriftKind::Reinstalled => format!("{host} has lost all that caulk put there"),
        DriftKind::Behind => format!("{host} has lost the latest of what caulk did there"),
        DriftKind::Replaced => {
            format!("{host} is another machine now; `caulk delete` and `caulk add` take it in")
        }
        DriftKind::Objects => {
            let mut text =
                format!("objects of {} were changed:", drift.app.as_deref().unwrap_or_default());
            for object in &drift.objects {
                text += &format!(
                    "\n  {}{}",
                    object.object,
                    if object.missing { " is missing" } else { "" }
                );
                text.extend(object.diff.lines().map(|line| format!("\n    {line}")));
            }
            text
        }
        DriftKind::Files if drift.paths.is_empty() => {
            format!("on {host}, the pristine copy of {image} was changed")
        }
        DriftKind::Files => {
            format!("on {host}, files of {image} were changed: {}", drift.paths.join(", "))
        }
    }
}

/// Hosts that get the same are shown together.
fn step_text(step: &StepReport, number: usize) -> String {
    let alike = |a: &TaskReport, b: &TaskReport| {
        (a.reason, &a.env, &a.files, &a.lines) == (b.reason, &b.env, &b.files, &b.lines)
    };
    let mut text = format!("{number}. {}\n", step.title);
    if let Some(grant) = &step.grant {
        text += &format!("   first on {}\n{}", grant.host, indented(&format!("$ {}", grant.line)));
    }
    for tasks in step.hosts.chunk_by(alike) {
        let hosts: Vec<&str> = tasks.iter().map(|task| task.host.as_str()).collect();
        let task = &tasks[0];
        text += &format!("   on {} ({})\n", hosts.join(", "), task.reason);
        for file in &task.files {
            text += &indented(&format!("file {}\n{}", file.path, file.diff.trim_end_matches('\n')));
        }
        task.env.iter().for_each(|assignment| text += &indented(&format!("env {assignment}")));
        task.lines.iter().for_each(|line| text += &indented(&format!("$ {line}")));
    }
    text
}

fn indented(lines: &str) -> String {
    format!("     {}\n", lines.replace('\n', "\n       "))
}
