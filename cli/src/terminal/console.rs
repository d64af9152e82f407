//! A run as it happens: a progress bar on a terminal, and plain lines everywhere.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anstream::adapter::strip_str;
use caulk_base::Diagnostic;
use caulk_engine::{Observer, Progress, Stream};
use caulk_secrets::Mask;
use caulk_secrets::mask::MaskedStream;
use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::{MASK, printable, relay, report, say, summary};

pub(crate) struct Console(Mutex<State>);

struct State {
    /// The bar is hidden unless stderr is a terminal.
    bar: ProgressBar,
    /// The bytes sent and the total bytes of each host's transfer.
    transfers: HashMap<String, (u64, u64)>,
    /// Each host's output streams, which hold back an unfinished line so that it can be masked.
    unfinished: HashMap<(String, Stream), MaskedStream<'static>>,
}

impl Console {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(State {
            bar: ProgressBar::hidden(),
            transfers: HashMap::new(),
            unfinished: HashMap::new(),
        }))
    }
}

impl Observer for Console {
    fn notice(&self, notice: &Diagnostic) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).bar.suspend(|| report(notice));
    }

    fn mask(&self) -> Option<&Mask> {
        Some(&MASK)
    }

    fn progress(&self, progress: Progress<'_>) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Step { number, of, title, hosts } => {
                state.start_step(&format!("[{number}/{of}] {title}"), hosts)
            }
            Progress::Sending { host, sent, total } => state.show_transfer(host, sent, total),
            Progress::Sent { files: 0, .. } => {}
            Progress::Sent { host, files, bytes } => {
                let plural = if files == 1 { "" } else { "s" };
                state
                    .tell(host, &format!("received {files} file{plural}, {}", DecimalBytes(bytes)));
            }
            Progress::Line { host, text } => state.tell(host, &format!("$ {text}")),
            Progress::Remark { host, text } => state.tell(host, text),
            Progress::Output { host, stream, bytes } => state.take_output(host, stream, bytes),
            Progress::HostDone { host } => {
                state.flush(host);
                state.bar.inc(1);
            }
            Progress::Summary(results) => {
                state.bar.finish_and_clear();
                summary::lines(results).iter().for_each(|line| say(line));
            }
        }
    }
}

impl State {
    fn start_step(&mut self, heading: &str, hosts: usize) {
        self.bar.finish_and_clear();
        say(heading);
        self.transfers.clear();
        self.bar = ProgressBar::new(hosts as u64).with_finish(ProgressFinish::AndClear);
        if let Ok(style) = ProgressStyle::with_template(
            "{spinner} {bar:24} {pos}/{len} hosts, {elapsed} {wide_msg}",
        ) {
            self.bar.set_style(style);
        }
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
    }

    fn show_transfer(&mut self, host: &str, sent: u64, total: u64) {
        if !self.bar.is_hidden() {
            self.transfers.insert(host.to_owned(), (sent, total));
            let (sent, total) =
                self.transfers.values().fold((0, 0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
            self.bar.set_message(format!("sent {} of {}", DecimalBytes(sent), DecimalBytes(total)));
        }
    }

    fn tell(&mut self, host: &str, text: &str) {
        self.flush(host);
        self.bar.suspend(|| text.lines().for_each(|line| say(&format!("[{host}] {line}"))));
    }

    fn take_output(&mut self, host: &str, stream: Stream, bytes: &[u8]) {
        let held = self.unfinished.entry((host.to_owned(), stream));
        let lines = held.or_insert_with(|| MASK.stream()).push(bytes);
        if !lines.is_empty() {
            self.bar.suspend(|| write_output(host, stream, &lines));
        }
    }

    fn flush(&mut self, host: &str) {
        for stream in [Stream::Out, Stream::Err] {
            if let Some(mut rest) = self.unfinished.remove(&(host.to_owned(), stream)) {
                self.bar.suspend(|| write_output(host, stream, &rest.finish()));
            }
        }
    }
}

/// Prints a host's output. A pipe or a file gets the bytes as they are, and a terminal gets only
/// printable text.
fn write_output(host: &str, stream: Stream, lines: &[u8]) {
    let is_terminal = match stream {
        Stream::Out => io::stdout().is_terminal(),
        Stream::Err => io::stderr().is_terminal(),
    };
    let mut shown = Vec::new();
    for line in lines
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
    {
        shown.extend(format!("[{host}] ").bytes());
        if is_terminal {
            // If a line redraws itself with `\r`, only its last state is shown.
            let text = String::from_utf8_lossy(line);
            let last = text.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default();
            shown.extend(printable(&strip_str(last).to_string()).bytes());
        } else {
            shown.extend(line);
        }
        shown.push(b'\n');
    }
    relay(stream, &shown);
}
