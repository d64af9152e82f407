//! `caulk check`.

use std::process::ExitCode;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::Request;
use caulk_engine::kubernetes::{CheckReport, Finding, check};
use clap::Args;

use super::apply::{OF_A_FILE, Requested, Wanted};
use super::options::{HostOptions, IgnoredChecks};
use super::run::add_images;
use crate::Outcome;
use crate::settings::Settings;
use crate::terminal::{self, Console, Format, print_table};

/// Say what keeps hosts from being Kubernetes nodes, and change nothing on them
///
/// It takes images and hosts as `run` and `add` do, or a Clusterfile as `apply` does. With neither
/// it takes ./Clusterfile, or else the recorded cluster. It exits with 1 if it finds an error.
#[derive(Args)]
#[command(
    mut_arg("masters", |arg| arg.conflicts_with_all(OF_A_FILE)),
    mut_arg("nodes", |arg| arg.conflicts_with_all(OF_A_FILE)),
    after_help = "Examples:
  caulk check kubernetes:1.34.3 --masters 192.0.2.2 --nodes 192.0.2.3-9
  caulk check -f Clusterfile -o json
  caulk check --nodes 192.0.2.10           # before `caulk add`"
)]
pub(crate) struct Check {
    /// Images in the store; a folder or an archive is first put there
    #[arg(value_name = "IMAGE|DIR|TAR", conflicts_with_all = OF_A_FILE)]
    images: Vec<String>,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    wanted: Wanted,

    #[command(flatten)]
    hosts: HostOptions,
}

impl Check {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let output = self.output;
        let report = self.report(settings)?;
        match output {
            Format::Json => terminal::print_json(&report)?,
            Format::Text => print_text(&report)?,
        }
        let has_failed = report.findings.iter().any(Finding::is_error);
        Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn report(self, settings: &Settings) -> Result<CheckReport, Diagnostics> {
        let mut context = super::context(settings)?;
        let ignored = self.ignored.checks();
        if self.images.is_empty() && self.hosts.is_empty() {
            let Requested { name, request, bundled, .. } =
                self.wanted.request(&context, false, settings)?;
            if let Some(images) = &bundled {
                context.store = images.preview()?;
            }
            return check(
                super::open(&context, &name)?.ignoring(ignored),
                request,
                &Console::new(),
            );
        }
        let (which, mut run) = self.wanted.for_run(&self.hosts, settings)?;
        // Images and hosts together describe a new cluster, as they do for `run`.
        let is_new = !(self.images.is_empty() || self.hosts.is_empty());
        let name = if is_new { which.name() } else { which.to_change(&context, false)? };
        let cluster = super::open(&context, &name)?.ignoring(ignored);
        add_images(&mut run, &self.images, &cluster, false, settings)?;
        let request = if run.images.is_empty() {
            Request::Add { hosts: run.hosts, login: run.login }
        } else {
            Request::Run(Box::new(run))
        };
        check(cluster, request, &Console::new())
    }
}

fn print_text(report: &CheckReport) -> Result<(), Diagnostic> {
    let row = |finding: &Finding| {
        let Finding { host, check, level, problem, mend, .. } = finding;
        let text = if mend.is_empty() { problem.clone() } else { format!("{problem}\n  {mend}") };
        [host.clone(), level.to_string(), check.to_string(), text]
    };
    if !report.findings.is_empty() {
        print_table(["HOST", "LEVEL", "CHECK", "PROBLEM"], report.findings.iter().map(row))?;
    }
    let count =
        |number: usize, what| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
    let errors = report.findings.iter().filter(|finding| finding.is_error()).count();
    let purpose = match &report.kubernetes {
        Some(version) => format!("for Kubernetes {version}"),
        None => "for a login alone, as no image brings Kubernetes".to_owned(),
    };
    terminal::say(&format!(
        "Checked {} {purpose}: {}, {}.",
        count(report.hosts.len(), "host"),
        count(errors, "error"),
        count(report.findings.len() - errors, "warning")
    ));
    Ok(())
}
