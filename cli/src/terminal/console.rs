//! A run as it happens. A terminal gets a line for each step, and a pipe gets every line.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anstream::adapter::strip_str;
use caulk_base::Diagnostic;
use caulk_engine::{HostOutcome, HostResult, Observer, Progress, Stream, TaskEnd};
use caulk_secrets::Mask;
use caulk_secrets::mask::MaskedStream;
use caulk_spec::record::StepKind;
use indicatif::DecimalBytes;

use super::live::{Live, Room};
use super::step::StepView;
use super::style::{Palette, count};
use super::{MASK, Verbosity, log, printable, relay, report, say, say_anyway, shown, summary};

const TIME_BETWEEN_DRAWINGS: Duration = Duration::from_millis(100);

pub(crate) struct Console(Arc<Mutex<State>>);

/// How the steps of a run are shown. What comes outside a step, as from `exec`, is always plain.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Plain,
    Calm,
    /// Only the output of a failure is shown.
    Quiet,
}

struct State {
    manner: Manner,
    /// The running step and its start. A plain console has none.
    step: Option<(StepView, Instant)>,
    live: Live,
    /// Each host's output streams, which hold back an unfinished line so that it can be masked.
    unfinished: HashMap<(String, Stream), MaskedStream<'static>>,
}

impl Console {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            manner: Manner::chosen(),
            step: None,
            live: Live::default(),
            unfinished: HashMap::new(),
        })))
    }

    /// Draws the running step for as long as the console lives. No event draws, so that a flood of
    /// output costs the terminal nothing.
    fn keep_drawing(&self) {
        let state = Arc::downgrade(&self.0);
        // Without the thread, each step is still shown as it begins and as it ends.
        _ = thread::Builder::new().spawn(move || {
            while state.upgrade().map(|state| locked(&state).draw()).is_some() {
                thread::sleep(TIME_BETWEEN_DRAWINGS);
            }
        });
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        locked(&self.0).end_step();
    }
}

impl Manner {
    fn chosen() -> Self {
        match Verbosity::chosen() {
            Verbosity::Quiet => Self::Quiet,
            Verbosity::Normal if is_watched() && !log::is_debugging() => Self::Calm,
            Verbosity::Normal | Verbosity::Verbose => Self::Plain,
        }
    }
}

/// Whether both streams go to a terminal that can redraw. Where one is piped, as to `tee`, its
/// reader may write to the same terminal.
pub(crate) fn is_watched() -> bool {
    let can_redraw = env::var_os("TERM").is_some_and(|name| !name.is_empty() && name != "dumb");
    can_redraw && io::stdout().is_terminal() && io::stderr().is_terminal()
}

fn locked(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Observer for Console {
    fn notice(&self, notice: &Diagnostic) {
        let mut state = locked(&self.0);
        state.live.clear();
        report(notice);
    }

    fn mask(&self) -> Option<&Mask> {
        Some(&MASK)
    }

    fn detail(&self, text: &str) {
        log::detail(text);
    }

    fn progress(&self, progress: Progress<'_>) {
        let mut state = locked(&self.0);
        match progress {
            Progress::Began { cluster, run, request } => {
                log::begin(cluster, run).unwrap_or_else(|warning| report(&warning));
                log::detail(&format!("run {run} of the cluster {cluster}: {request}"));
                if state.manner == Manner::Calm {
                    self.keep_drawing();
                }
            }
            Progress::Step { number, of, kind, title, hosts } => {
                state.begin_step((number, of), title, hosts, kind == StepKind::Run);
            }
            Progress::Sending { host, sent, total } => {
                if let Some((step, began)) = &mut state.step {
                    step.sending(host, sent, total, began.elapsed());
                }
            }
            Progress::Sent { files: 0, .. } => {}
            Progress::Sent { host, files, bytes } => {
                let files = count(files as usize, "file");
                let text = format!("received {files}, {}", DecimalBytes(bytes));
                state.tell(host, &text, |step, _| step.received(bytes));
            }
            Progress::Line { host, text } => {
                state.tell(host, &format!("$ {text}"), |step, _| step.command(host, &shown(text)));
            }
            Progress::Remark { host, text } => {
                state.tell(host, text, |step, text| step.remark(host, text));
            }
            Progress::Status { host, text } => {
                state.tell(host, text, |step, text| step.status(host, text));
            }
            Progress::Output { host, stream, bytes } => state.take_output(host, stream, bytes),
            Progress::HostDone { host, end } => state.host_done(host, end),
            Progress::Summary(results) => state.sum_up(results),
        }
    }
}

impl State {
    fn begin_step(
        &mut self,
        (number, of): (usize, usize),
        title: &str,
        hosts: usize,
        is_own: bool,
    ) {
        self.end_step();
        log::write(&format!("step {number} of {of}: {title}"));
        if self.manner == Manner::Plain {
            return say(&format!("[{number}/{of}] {title}"));
        }
        let width = of.to_string().len();
        let heading = format!("[{number:width$}/{of}] {}", shown(title).replace(['\n', '\t'], " "));
        self.step = Some((StepView::new(heading, hosts, is_own), Instant::now()));
        self.draw();
    }

    fn draw(&mut self) {
        if let Some((step, began)) = self.step.as_ref().filter(|_| self.manner == Manner::Calm) {
            let palette = Palette::of(Stream::Err);
            self.live.draw(step.while_running(began.elapsed(), Room::of_terminal(), palette));
        }
    }

    fn end_step(&mut self) {
        let Some((step, began)) = self.step.take() else { return };
        self.live.clear();
        let mut lines = Vec::new();
        if self.manner == Manner::Calm {
            let palette = Palette::of(Stream::Err);
            lines.push(step.verdict(began.elapsed(), Room::of_terminal(), palette));
            lines.extend(step.notes());
        }
        lines.extend(step.failure());
        lines.iter().for_each(|line| _ = writeln!(io::stderr(), "{line}"));
    }

    fn host_done(&mut self, host: &str, end: TaskEnd) {
        self.flush(host);
        let word = match end {
            TaskEnd::Succeeded => "done",
            TaskEnd::Interrupted => "stopped",
            TaskEnd::Failed => "failed",
        };
        log::detail(&format!("{host}: {word}"));
        if let Some((step, _)) = &mut self.step {
            step.host_done(host, end);
            if step.is_over() {
                self.end_step();
            }
        }
    }

    fn sum_up(&mut self, results: &[HostResult]) {
        self.end_step();
        let is_news = results.iter().any(|result| result.outcome != HostOutcome::Succeeded);
        for line in summary::lines(results) {
            log::write(&line);
            if is_news || self.manner == Manner::Plain {
                say_anyway(&line);
            }
        }
    }

    /// Says `text` about a host, or lets the running step take it, masked and printable.
    fn tell(&mut self, host: &str, text: &str, take: impl FnOnce(&mut StepView, &str)) {
        self.flush(host);
        log::write(&format!("{host}: {text}"));
        match &mut self.step {
            Some((step, _)) => take(step, &shown(text)),
            None => text.lines().for_each(|line| say(&format!("[{host}] {line}"))),
        }
    }

    fn take_output(&mut self, host: &str, stream: Stream, bytes: &[u8]) {
        let held = self.unfinished.entry((host.to_owned(), stream));
        let lines = held.or_insert_with(|| MASK.stream()).push(bytes);
        self.show_output(host, stream, &lines);
    }

    fn flush(&mut self, host: &str) {
        for stream in [Stream::Out, Stream::Err] {
            if let Some(mut rest) = self.unfinished.remove(&(host.to_owned(), stream)) {
                self.show_output(host, stream, &rest.finish());
            }
        }
    }

    fn show_output(&mut self, host: &str, stream: Stream, masked: &[u8]) {
        let lines = masked.split_inclusive(|&byte| byte == b'\n');
        let lines = lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        match &mut self.step {
            Some((step, _)) => lines.for_each(|line| step.output(host, &for_terminal(line))),
            None if masked.is_empty() => {}
            None => write_output(host, stream, lines),
        }
    }
}

/// Prints a host's output. A pipe or a file gets the bytes as they are, and a terminal gets only
/// printable text.
fn write_output<'a>(host: &str, stream: Stream, lines: impl Iterator<Item = &'a [u8]>) {
    let is_terminal = match stream {
        Stream::Out => io::stdout().is_terminal(),
        Stream::Err => io::stderr().is_terminal(),
    };
    let mut shown = Vec::new();
    for line in lines {
        shown.extend(format!("[{host}] ").bytes());
        if is_terminal {
            shown.extend(for_terminal(line).bytes());
        } else {
            shown.extend(line);
        }
        shown.push(b'\n');
    }
    relay(stream, &shown);
}

/// If a line redraws itself with `\r`, only its last state is shown.
fn for_terminal(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    let last = text.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default();
    printable(&strip_str(last).to_string()).into_owned()
}
