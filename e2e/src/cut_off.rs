//! Cuts a command off at each of its steps, and gives it again until it finishes.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::caulk::signal;
use crate::outcome::{describe, spawn};
use crate::{Host, Outcome, Site, wait_until};

/// Succeeds if the host has a job that has begun and has no exit status yet.
const HAS_RUNNING_JOB: &str = r#"for job in /var/lib/caulk/jobs/*/*; do
    if [ -L "$job/owner" ] && [ ! -L "$job/status" ]; then exit 0; fi
done
exit 1"#;

/// What [`Site::cut_off_at_every_step`] did.
pub struct CutOff {
    /// The titles of the steps at which a run was cut off, in order.
    pub steps: Vec<String>,
    /// The last is the one that finished.
    pub runs: Vec<Outcome>,
}

/// A line such as `[2/7] Stop the control plane`.
#[derive(Clone)]
struct Step {
    /// How many steps follow. Unlike its number, this stays the same when a run resumes.
    left: usize,
    title: String,
}

impl Step {
    fn parse(line: &str) -> Option<Self> {
        let (place, title) = line.strip_prefix('[')?.split_once("] ")?;
        let (number, of) = place.split_once('/')?;
        let left = of.parse::<usize>().ok()?.checked_sub(number.parse().ok()?)?;
        Some(Self { left, title: title.to_owned() })
    }
}

#[derive(Clone, Copy)]
enum Fault {
    Kill,
    CutLink,
}

impl Fault {
    fn in_turn(count: usize) -> Self {
        if count.is_multiple_of(2) { Self::Kill } else { Self::CutLink }
    }
}

/// The furthest step that any run has begun.
struct Furthest {
    left: usize,
    has_begun_line: bool,
}

struct Run {
    outcome: Outcome,
    last_step: Option<Step>,
    /// The lines that it began in steps that an earlier run had finished.
    repeated: Vec<String>,
    was_struck: bool,
}

impl Site {
    /// Gives `caulk WORDS` until it finishes. A run is cut off as soon as it announces a step that
    /// no earlier run has, and the next one while that step's first line runs on a host. SIGKILL
    /// and a cut link take turns. No run may begin a line of a step that an earlier one has
    /// finished.
    #[track_caller]
    #[expect(clippy::print_stdout, reason = "the harness shows the runs if the test fails")]
    pub fn cut_off_at_every_step(&self, words: &str) -> CutOff {
        let mut furthest = Furthest { left: usize::MAX, has_begun_line: true };
        let mut cut_at: Vec<Step> = Vec::new();
        let mut repeated = Vec::new();
        let mut runs = Vec::new();
        loop {
            let run = self.run_to_next_cut(words, &mut furthest);
            println!("{}", run.outcome);
            repeated.extend(run.repeated);
            runs.push(run.outcome.clone());
            if run.outcome.code == Some(0) {
                break;
            }
            assert!(run.was_struck, "a run failed by itself\n{}", run.outcome);
            assert!(run.outcome.code.is_none_or(|code| code == 1), "{}", run.outcome);
            cut_at.extend(run.last_step);
        }
        assert!(repeated.is_empty(), "lines that had succeeded ran again: {repeated:#?}");
        cut_at.dedup_by_key(|step| step.left);
        CutOff { steps: cut_at.into_iter().map(|step| step.title).collect(), runs }
    }

    fn run_to_next_cut(&self, words: &str, furthest: &mut Furthest) -> Run {
        let mut command = self.caulk.command(&self.fill(words));
        // Otherwise caulk would wait two minutes for the link to come back.
        command.env("CAULK_RECONNECT_FOR", "0s");
        let mut child = spawn(command.stdin(Stdio::null()));
        let id = child.id();
        let mut stdout = child.stdout.take().expect("a piped stdout");
        let stderr = BufReader::new(child.stderr.take().expect("a piped stderr"));

        let struck = Once::new();
        let is_link_cut = AtomicBool::new(false);
        let has_ended = AtomicBool::new(false);
        let strike = |fault| {
            struck.call_once(|| match fault {
                Fault::Kill => signal(id, "KILL"),
                // Cutting takes a moment, in which caulk must not go on to another step.
                Fault::CutLink => {
                    signal(id, "STOP");
                    self.on_each_host(Host::cut_link);
                    is_link_cut.store(true, Ordering::SeqCst);
                    signal(id, "CONT");
                }
            });
        };
        let strike_in_job = |host: &Host, fault| {
            wait_until("a job runs, or the run ends", || {
                if host.try_sh(HAS_RUNNING_JOB).code == Some(0) {
                    strike(fault);
                }
                struck.is_completed() || has_ended.load(Ordering::SeqCst)
            });
        };

        let mut last_step: Option<Step> = None;
        let mut repeated = Vec::new();
        let mut printed = Vec::new();
        let mut said = String::new();
        thread::scope(|scope| {
            scope.spawn(|| stdout.read_to_end(&mut printed).expect("caulk's stdout"));
            for line in stderr.split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                said += &format!("{line}\n");
                if let Some(step) = Step::parse(&line) {
                    if step.left < furthest.left {
                        *furthest = Furthest { left: step.left, has_begun_line: false };
                        strike(Fault::in_turn(step.left));
                    }
                    last_step = Some(step);
                }
                let begins_line = |host: &&Host| line.starts_with(&format!("[{host}] $ "));
                let Some(host) = self.iter().find(begins_line) else { continue };
                if last_step.as_ref().is_some_and(|step| step.left > furthest.left) {
                    repeated.push(line.into_owned());
                } else if !furthest.has_begun_line && !struck.is_completed() {
                    furthest.has_begun_line = true;
                    let fault = Fault::in_turn(furthest.left + 1);
                    scope.spawn(move || strike_in_job(host, fault));
                }
            }
            has_ended.store(true, Ordering::SeqCst);
        });
        if is_link_cut.into_inner() {
            self.on_each_host(Host::restore_link);
        }

        // Only now is caulk reaped, so no signal can have reached another process with its id.
        let mut outcome = Outcome::of_child(describe(&command), child);
        outcome.stdout = String::from_utf8_lossy(&printed).into_owned();
        outcome.stderr = said;
        Run { outcome, last_step, repeated, was_struck: struck.is_completed() }
    }

    fn on_each_host(&self, act: fn(&Host)) {
        thread::scope(|scope| {
            for host in self.iter() {
                scope.spawn(move || act(host));
            }
        });
    }
}
