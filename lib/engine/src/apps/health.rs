//! Whether apps run: by their objects, and by their own checks.

use std::time::Duration;

use caulk_base::Limits;
use caulk_host::{Host, Place, Program};
use caulk_image::Digest;
use caulk_objects::drift::runs_once;
use caulk_objects::live::Live;
use caulk_objects::readiness::{self, Readiness};
use caulk_plan::PlannedApp;
use caulk_spec::{quote, require_secret};

use super::Result;
use super::inventory::{Found, Holder, Inventory};

/// How much of the end of a failed check's output is shown.
const LAST_LINES: usize = 10;
/// The exit status of `timeout` when it has stopped its command.
const TIMED_OUT: u8 = 124;

/// How one app's objects stand.
#[derive(Default)]
pub(crate) struct Look {
    /// Each object that is not ready, with what it lacks.
    pub(crate) troubles: Vec<String>,
    /// Whether one of them has failed for good.
    pub(crate) has_failed: bool,
    pub(crate) has_workloads: bool,
    pub(super) unready: Vec<Live>,
}

impl Inventory {
    /// How each of its apps stands, in their order.
    pub(crate) fn look(&self, host: &mut Host, limits: &Limits) -> Result<Vec<Look>> {
        let found = self.fetch(host, limits)?;
        Ok(self.apps.iter().map(|holder| Look::at(holder, &found)).collect())
    }
}

impl Look {
    fn at(holder: &Holder, found: &Found) -> Self {
        let mut look = Self::default();
        look.troubles
            .extend(holder.missing_releases.iter().map(|it| format!("{} is missing", it.id())));
        for (declared, _) in &holder.objects {
            let Some(live) = found.get(declared) else {
                if !runs_once(declared) {
                    look.troubles.push(format!("{} is missing", declared.id()));
                }
                continue;
            };
            look.has_workloads |= readiness::is_workload(live);
            let readiness = readiness::of(live);
            look.has_failed |= matches!(readiness, Readiness::Failed(_));
            if let Readiness::Waiting(why) | Readiness::Failed(why) = readiness {
                look.troubles.push(format!("{}: {why}", live.id()));
                look.unready.push(live.clone());
            }
        }
        look
    }
}

/// Runs the app's `ready.cmds`, each for at most `limit`. Returns what the first that fails has said.
pub(crate) fn run_checks(
    host: &mut Host,
    app: &PlannedApp,
    limit: Duration,
) -> Result<Option<String>> {
    let env = app.env.exported();
    for line in &app.ready_lines {
        env.iter()
            .map(|(_, value)| value)
            .chain([&line.text])
            .try_for_each(|it| require_secret(it))?;
        let program = Program::Shell(with_time_limit(&line.program, limit));
        let answer = host.query(Place::Folder(&app.workdir), &env, &[program])?.remove(0);
        if !answer.succeeded {
            let output = answer.stdout + &answer.stderr;
            let lines: Vec<&str> = output.trim().lines().collect();
            let end = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
            let colon = if end.is_empty() { "" } else { ": " };
            return Ok(Some(format!("`{}` fails{colon}{end}", line.text)));
        }
    }
    Ok(None)
}

/// The script reaches its shell on stdin, since it may hold values that must stay off command lines.
fn with_time_limit(program: &caulk_spec::Program, limit: Duration) -> String {
    let script = match program {
        caulk_spec::Program::Shell(script) => script.clone(),
        caulk_spec::Program::Argv(words) => {
            words.iter().map(|it| quote(it)).collect::<Vec<_>>().join(" ")
        }
    };
    // No script holds its own hash, so none can end the here-document early.
    let end = Digest::of(script.as_bytes()).hex().to_owned();
    let seconds = limit.as_secs().max(1);
    format!(
        "if command -v timeout >/dev/null; then set -- timeout {seconds}; else set --; fi\n\
         \"$@\" \"$(command -v bash || command -v sh)\" -s <<'{end}'\n\
         {{\n{script}\n}} </dev/null\n\
         {end}\n\
         status=$?\n\
         [ $status != {TIMED_OUT} ] || echo 'it was stopped after {seconds} s' >&2\n\
         exit $status"
    )
}
