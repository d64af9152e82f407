//! The road that every changing command takes: propose, ask, execute.

use std::io::{self, BufRead, IsTerminal, Write};
use std::time::Instant;

use caulk_base::{Code, Diagnostic, Diagnostics};
use caulk_engine::{Cluster, Mode, Proposal, Request, RunOptions};

use super::options::Execution;
use crate::interrupt;
use crate::terminal::{self, Console};

pub(super) fn change(
    cluster: Cluster<'_>,
    request: Request,
    execution: &Execution,
    force: bool,
) -> Result<(), Diagnostics> {
    let console = Console::new();
    let options = RunOptions { removes_unforeseen: execution.yes || force, ..execution.options() };
    let proposal = Proposal::new(cluster.with_options(options), request, Mode::Online, &console)?;
    report_retained(&proposal);
    let removals: Vec<String> = proposal.plan().removals.iter().map(ToString::to_string).collect();
    if !removals.is_empty() {
        proposal.api_servers().iter().for_each(|it| terminal::say(&it.to_string()));
        terminal::say(&format!("This removes: {}", removals.join(", ")));
        terminal::plan::foreign_files(proposal.foreign_files()).lines().for_each(terminal::say);
        if !(execution.yes || force) {
            ask("a removal")?;
        }
    }
    confirm_repeats(&proposal, execution)?;
    report_drift(&proposal);
    execute(proposal, console)
}

pub(super) fn execute(proposal: Proposal<'_>, console: Console) -> Result<(), Diagnostics> {
    let unknown_hosts = proposal.unknown_hosts();
    let has_work = !proposal.plan().is_empty() || proposal.plan().maintenance.is_some();
    let start = Instant::now();
    proposal.execute(interrupt::watch()?, &console)?;
    drop(console);
    terminal::log::write("the run has succeeded");
    if has_work {
        let taken = match start.elapsed() {
            taken if terminal::is_watched() => terminal::time(taken),
            taken => format!("{:.1} s", taken.as_secs_f64()),
        };
        terminal::say(&format!("Done in {taken}."));
    } else {
        terminal::say(&terminal::plan::nothing_to_do(&unknown_hosts));
    }
    Ok(())
}

pub(super) fn confirm_repeats(
    proposal: &Proposal<'_>,
    execution: &Execution,
) -> Result<(), Diagnostic> {
    let repeats = &proposal.plan().repeats;
    repeats.iter().for_each(|repeat| terminal::say(&repeat.to_string()));
    if repeats.is_empty() || execution.yes {
        return Ok(());
    }
    ask("starting over on another master").map_err(|refusal| {
        refusal.help("bring the first master back to resume there, or give --yes or --mark-done")
    })
}

pub(super) fn report_retained(proposal: &Proposal<'_>) {
    let retained: Vec<String> = proposal.retained().iter().map(ToString::to_string).collect();
    if !retained.is_empty() {
        let note =
            Diagnostic::note(format!("kept, though not in the file: {}", retained.join(", ")));
        terminal::report(&note.help("these came from the command line; --prune removes them"));
    }
}

fn report_drift(proposal: &Proposal<'_>) {
    for drift in proposal.drift().iter().filter(|drift| drift.image.is_some()) {
        terminal::report(&Diagnostic::warning(terminal::plan::drift_text(drift)));
    }
}

pub(super) fn ask(what: &str) -> Result<(), Diagnostic> {
    let refusal =
        |why: &str| Diagnostic::coded(Code::NotConfirmed, format!("nothing was changed: {why}"));
    terminal::say_the_unsaid();
    if !io::stdin().is_terminal() {
        return Err(refusal(&format!("{what} needs a yes, and there is no terminal to ask at"))
            .help("give --yes"));
    }
    _ = write!(io::stderr(), "Go ahead? [y/N] ");
    let answer = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
    if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        Ok(())
    } else {
        Err(refusal("the answer was not yes"))
    }
}
