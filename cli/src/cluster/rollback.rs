//! `caulk rollback`, and the way back from an update that has failed.

use caulk_base::{Code, Diagnostic, Diagnostics};
use caulk_engine::{Cluster, Context, Mode, Proposal, Request, RollbackRequest, RunOptions};
use caulk_spec::ClusterName;
use clap::Args;

use super::change::{ask, change, confirm_repeats, execute};
use super::options::{DryRun, Execution, Login, Which};
use crate::interrupt;
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Return images, env, files and secrets to those of an earlier run
///
/// Hosts, the rootfs and Kubernetes stay as they are, and so does the data of apps. The last three
/// good states are kept. Given again, the command finishes the same rollback and goes no further.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk rollback
  caulk rollback 7 --only shop --yes")]
pub(crate) struct Rollback {
    /// The number that `caulk history` shows [default: the last good run before the latest change]
    run: Option<u64>,

    /// Only these images and apps
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    login: Login,
}

#[derive(Args)]
pub(super) struct OnFailure {
    /// If the update fails, return to the last good run; the exit status is 1 all the same
    #[arg(long)]
    rollback_on_failure: bool,
}

impl Rollback {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = self.execution.kubeconfig.context(settings)?;
        let cluster = self.dry_run.open_chosen(&context, &self.which, self.execution.yes)?;
        let cluster = cluster.with_options(self.execution.options());
        let request = RollbackRequest { run: self.run, only: self.only, login: self.login.ssh() };
        let console = Console::new();
        let proposal = Proposal::new(cluster, Request::Rollback(request), Mode::Online, &console)?;
        let text = plan_text(&proposal)?;
        if self.dry_run.is_on() {
            return Ok(terminal::print(terminal::printable(&text).as_bytes())?);
        }
        if proposal.plan().is_empty() {
            terminal::say(&heading(&proposal));
        } else {
            text.lines().for_each(terminal::say);
            if !self.execution.yes {
                ask("a rollback")?;
            }
        }
        execute(proposal, console)
    }
}

impl OnFailure {
    /// Carries out `run` or `apply`. If that leaves an update unfinished, it names the way back or
    /// takes it.
    pub(super) fn update(
        &self,
        context: &Context,
        cluster: Cluster<'_>,
        request: Request,
        execution: &Execution,
        force: bool,
    ) -> Result<(), Diagnostics> {
        let name = cluster.name().clone();
        let run_before = cluster.latest_run();
        let Err(mut errors) = change(cluster, request, execution, force) else { return Ok(()) };
        // A request that was refused has begun no run, and so has changed nothing.
        let after = Cluster::open(context, &name).ok().filter(|it| it.latest_run() > run_before);
        let Some(after) = after else { return Err(errors) };
        let Some(run) = after.run_before_unfinished_update() else {
            if self.rollback_on_failure {
                let note = "nothing is rolled back: no good run had other images, env or files";
                errors.push(Diagnostic::note(note));
            }
            return Err(errors);
        };
        let command = command_line(&name, run);
        if !self.rollback_on_failure || interrupt::has_come() {
            errors.push(Diagnostic::note(format!("`{command}` returns to the last good state")));
            return Err(errors);
        }
        errors.into_iter().map(with_nothing_to_resume).for_each(|error| terminal::report(&error));
        match roll_back_unasked(context, &name, run, execution, force) {
            Ok(()) => {
                let message = format!("the update failed, and was rolled back to run {run}");
                let error = Diagnostic::coded(Code::RolledBack, message);
                Err(error.help("mend the cause above before you give the update again").into())
            }
            Err(mut errors) => {
                let error = Diagnostic::coded(
                    Code::RollbackFailed,
                    "the update failed, and its rollback is unfinished",
                );
                errors.push(error.help(format!("`{command}` finishes it")));
                Err(errors)
            }
        }
    }
}

/// These errors advise to resume the update, which is wrong once that has been undone.
fn with_nothing_to_resume(error: Diagnostic) -> Diagnostic {
    match error.code {
        Code::CommandFailed | Code::ConnectionLost | Code::NotReady => {
            Diagnostic { help: None, ..error }
        }
        _ => error,
    }
}

/// The flag is a yes to the rollback, but not to what that removes.
fn roll_back_unasked(
    context: &Context,
    name: &ClusterName,
    run: u64,
    execution: &Execution,
    force: bool,
) -> Result<(), Diagnostics> {
    let has_yes = execution.yes || force;
    // What the user has done by hand belongs to the update.
    let options =
        RunOptions { done_by_hand: Vec::new(), removes_unforeseen: has_yes, ..execution.options() };
    let cluster = super::lock(context, name)?.with_options(options);
    let request = Request::Rollback(RollbackRequest { run: Some(run), ..Default::default() });
    let console = Console::new();
    let proposal = Proposal::new(cluster, request, Mode::Online, &console)?;
    plan_text(&proposal)?.lines().for_each(terminal::say);
    if !(proposal.plan().removals.is_empty() || has_yes) {
        ask("a removal")?;
    }
    confirm_repeats(&proposal, execution)?;
    execute(proposal, console)
}

fn heading(proposal: &Proposal<'_>) -> String {
    format!("Plan for the {}:", proposal.description())
}

fn plan_text(proposal: &Proposal<'_>) -> Result<String, Diagnostics> {
    let report = proposal.report()?;
    let servers: String = report.api_servers.iter().map(|server| format!("{server}\n")).collect();
    Ok(format!("{}\n{servers}{}", heading(proposal), super::plan::text(&report)))
}

fn command_line(name: &ClusterName, run: u64) -> String {
    if *name == ClusterName::default() {
        format!("caulk rollback {run}")
    } else {
        format!("caulk rollback {run} --cluster {name}")
    }
}
