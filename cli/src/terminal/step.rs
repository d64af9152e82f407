//! One step of a calm run: what is shown while it runs, and what stays once it has ended.
//!
//! All text that comes in is masked and printable already. Nothing here reads a clock or prints.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use caulk_engine::TaskEnd;
use console::{measure_text_width, truncate_str};
use indicatif::DecimalBytes;

use super::live::Room;
use super::style::{Palette, Tone, count, some_of, time};

const LINES_WHILE_RUNNING: usize = 5;
const LINES_OF_A_COMMAND: usize = 12;
/// What caulk gathers to explain a failure is kept nowhere else, so more of it is shown.
const LINES_OF_A_DIAGNOSIS: usize = 100;
const FAILED_HOSTS_SHOWN: usize = 2;
const LONGEST_LINE: usize = 1000;
/// On a wide terminal, the times still stand near the titles.
const WIDEST_HEADING: usize = 79;
const NARROWEST_HEADING: usize = 20;

pub(super) struct StepView {
    heading: String,
    hosts: usize,
    /// Whether the end of its output stays after a success, as an image's own command's does.
    keeps_output: bool,
    ends: Vec<(String, TaskEnd)>,
    /// The latest lines of any sort from all hosts.
    latest: Tail,
    output: Tail,
    /// What each host has said since its latest command began.
    passages: BTreeMap<String, Vec<Passage>>,
    /// The remarks of passages that are over, each with its hosts.
    remarks: Vec<(String, Vec<String>)>,
    /// The bytes sent and the total bytes of each host's transfer.
    transfers: BTreeMap<String, (u64, u64)>,
    /// How far into the step the first of them began.
    sending_since: Option<Duration>,
    bytes_received: u64,
}

/// Output, and the command or the remark that it follows.
struct Passage {
    opening: Opening,
    lines: Tail,
}

enum Opening {
    Command(String),
    Remark(String),
    None,
}

struct Tail {
    lines: VecDeque<String>,
    most: usize,
    dropped: usize,
}

impl StepView {
    pub(super) fn new(heading: String, hosts: usize, keeps_output: bool) -> Self {
        Self {
            heading,
            hosts,
            keeps_output,
            ends: Vec::new(),
            latest: Tail::of(LINES_WHILE_RUNNING),
            output: Tail::of(LINES_OF_A_COMMAND),
            passages: BTreeMap::new(),
            remarks: Vec::new(),
            transfers: BTreeMap::new(),
            sending_since: None,
            bytes_received: 0,
        }
    }

    pub(super) fn command(&mut self, host: &str, text: &str) {
        let text = format!("$ {}", first_line(text));
        self.status(host, &text);
        self.close_passages(host);
        self.open(host, Opening::Command(text), LINES_OF_A_COMMAND);
    }

    pub(super) fn remark(&mut self, host: &str, text: &str) {
        self.status(host, text);
        self.open(host, Opening::Remark(text.to_owned()), LINES_OF_A_DIAGNOSIS);
    }

    pub(super) fn status(&mut self, host: &str, text: &str) {
        self.latest.push(from_host(host, &first_line(text)));
    }

    pub(super) fn output(&mut self, host: &str, line: &str) {
        let line = from_host(host, &truncate_str(line, LONGEST_LINE, "..."));
        if !self.passages.contains_key(host) {
            self.open(host, Opening::None, LINES_OF_A_DIAGNOSIS);
        }
        if let Some(passage) = self.passages.get_mut(host).and_then(|it| it.last_mut()) {
            passage.lines.push(line.clone());
        }
        self.output.push(line.clone());
        self.latest.push(line);
    }

    pub(super) fn sending(&mut self, host: &str, sent: u64, total: u64, elapsed: Duration) {
        self.sending_since.get_or_insert(elapsed);
        self.transfers.insert(host.to_owned(), (sent, total));
    }

    pub(super) fn received(&mut self, bytes: u64) {
        self.bytes_received += bytes;
    }

    pub(super) fn host_done(&mut self, host: &str, end: TaskEnd) {
        let is_shown = end == TaskEnd::Failed && self.failed().count() < FAILED_HOSTS_SHOWN;
        if !is_shown {
            self.close_passages(host);
        }
        self.ends.push((host.to_owned(), end));
    }

    pub(super) fn is_over(&self) -> bool {
        self.ends.len() >= self.hosts
    }

    pub(super) fn while_running(
        &self,
        elapsed: Duration,
        room: Room,
        palette: Palette,
    ) -> Vec<String> {
        let state = match self.hosts {
            1 => String::new(),
            hosts => format!("{} of {hosts} hosts", self.ends.len()),
        };
        let right = right_side(&state, elapsed);
        let space = room.columns.min(WIDEST_HEADING).saturating_sub(right.len() + 1);
        let title = palette.paint(Tone::Strong, &truncate_str(&self.heading, space.max(3), "..."));
        let below = self.latest.lines.iter().cloned().chain(self.transfer(elapsed));
        let below = below.map(|line| palette.paint(Tone::Faint, &line));
        let lines = [justified(&title, &right, room)].into_iter().chain(below);
        let fitted = |line: String| truncate_str(&line, room.columns, "").into_owned();
        lines.take(room.rows).map(fitted).collect()
    }

    /// The line that stands for the step from now on.
    pub(super) fn verdict(&self, elapsed: Duration, room: Room, palette: Palette) -> String {
        let has = |end| self.ends.iter().any(|(_, own)| *own == end);
        let (tone, state) = match self.failed().count() {
            0 if has(TaskEnd::Interrupted) => (Tone::Changed, "stopped".to_owned()),
            0 if self.is_over() && self.bytes_received > 0 => {
                (Tone::Good, format!("{} copied, done", DecimalBytes(self.bytes_received)))
            }
            0 if self.is_over() => (Tone::Good, "done".to_owned()),
            0 if has(TaskEnd::Succeeded) => {
                (Tone::Changed, format!("done on {} of {} hosts", self.ends.len(), self.hosts))
            }
            0 => (Tone::Changed, "not begun".to_owned()),
            _ if self.hosts == 1 => (Tone::Bad, "failed".to_owned()),
            failed => (Tone::Bad, format!("failed on {failed} of {} hosts", self.hosts)),
        };
        justified(&self.heading, &right_side(&palette.paint(tone, &state), elapsed), room)
    }

    /// What stays below the verdict of a step, but for the output of a failure.
    pub(super) fn notes(&self) -> Vec<String> {
        let remarks = self.remarks.iter().map(|(text, hosts)| from_host(&some_of(hosts, 40), text));
        let is_kept = self.keeps_output && self.failed().next().is_none();
        remarks.chain(is_kept.then(|| self.output.shown()).into_iter().flatten()).collect()
    }

    /// The last command of the first hosts that have failed, with its output and what explains it.
    pub(super) fn failure(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for host in self.failed().take(FAILED_HOSTS_SHOWN) {
            for Passage { opening, lines: tail } in self.passages.get(host).into_iter().flatten() {
                if let Opening::Command(text) | Opening::Remark(text) = opening {
                    lines.push(from_host(host, text));
                }
                lines.extend(tail.shown());
            }
        }
        if let more @ 1.. = self.failed().count().saturating_sub(FAILED_HOSTS_SHOWN) {
            lines.push(format!("  (`caulk logs` has the output of {})", count(more, "more host")));
        }
        lines
    }

    fn failed(&self) -> impl Iterator<Item = &String> {
        self.ends.iter().filter(|(_, end)| *end == TaskEnd::Failed).map(|(host, _)| host)
    }

    fn open(&mut self, host: &str, opening: Opening, most: usize) {
        let passage = Passage { opening, lines: Tail::of(most) };
        self.passages.entry(host.to_owned()).or_default().push(passage);
    }

    fn close_passages(&mut self, host: &str) {
        for passage in self.passages.remove(host).unwrap_or_default() {
            let Opening::Remark(text) = passage.opening else { continue };
            match self.remarks.iter_mut().find(|(known, _)| *known == text) {
                Some((_, hosts)) if hosts.iter().any(|known| known == host) => {}
                Some((_, hosts)) => hosts.push(host.to_owned()),
                None => self.remarks.push((text, vec![host.to_owned()])),
            }
        }
    }

    fn transfer(&self, elapsed: Duration) -> Option<String> {
        let (sent, total) =
            self.transfers.values().fold((0, 0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
        let seconds = elapsed.saturating_sub(self.sending_since?).as_secs_f64();
        let rate = DecimalBytes((sent as f64 / seconds.max(0.1)) as u64);
        let text = format!("  sent {} of {}, {rate}/s", DecimalBytes(sent), DecimalBytes(total));
        (sent < total).then_some(text)
    }
}

impl Tail {
    fn of(most: usize) -> Self {
        Self { lines: VecDeque::new(), most, dropped: 0 }
    }

    fn push(&mut self, line: String) {
        self.lines.push_back(line);
        if self.lines.len() > self.most {
            self.lines.pop_front();
            self.dropped += 1;
        }
    }

    fn shown(&self) -> Vec<String> {
        let gap = format!("  (`caulk logs` has {})", count(self.dropped, "earlier line"));
        (self.dropped > 0).then_some(gap).into_iter().chain(self.lines.iter().cloned()).collect()
    }
}

/// A tab has no width that could be measured.
fn from_host(host: &str, text: &str) -> String {
    format!("  [{host}] {}", text.replace('\t', "    "))
}

fn first_line(text: &str) -> String {
    let text = text.trim();
    text.split_once('\n').map_or_else(|| text.to_owned(), |(first, _)| format!("{first} ..."))
}

fn right_side(state: &str, elapsed: Duration) -> String {
    format!("{state} {:>10}", time(elapsed))
}

fn justified(left: &str, right: &str, room: Room) -> String {
    let width = measure_text_width(right);
    let left =
        truncate_str(left, room.columns.saturating_sub(width + 1).max(NARROWEST_HEADING), "...");
    let gap =
        room.columns.min(WIDEST_HEADING).saturating_sub(measure_text_width(&left) + width).max(1);
    format!("{left}{:gap$}{right}", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Room = Room { rows: 23, columns: 59 };

    fn seconds(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn a_transfer_shows_the_bytes_and_the_rate_of_all_hosts() {
        let mut step = StepView::new("[2/9] copy kubernetes:1.34.3".to_owned(), 3, false);
        step.sending("a", 300_000_000, 300_000_000, seconds(2));
        step.host_done("a", TaskEnd::Succeeded);
        step.sending("b", 50_000_000, 300_000_000, seconds(70));
        assert_eq!(
            step.while_running(seconds(72), ROOM, Palette::PLAIN),
            [
                "[2/9] copy kubernetes:1.34.3        1 of 3 hosts 1 min 12 s",
                "  sent 350.00 MB of 600.00 MB, 5.00 MB/s",
            ]
        );
    }

    #[test]
    fn a_long_title_gives_way_to_the_verdict() {
        let mut step = StepView::new("word ".repeat(30), 1, false);
        step.host_done("a", TaskEnd::Succeeded);
        let line = step.verdict(seconds(12), Room { columns: 79, rows: 24 }, Palette::PLAIN);
        assert!(line.len() == 79 && line.ends_with("... done       12 s"), "{line}");
    }

    #[test]
    fn a_running_step_never_outgrows_a_small_terminal() {
        let mut step = StepView::new(format!("[1/1] run {}", "long".repeat(30)), 2, true);
        (0..9).for_each(|_| step.output("a", &"\t字".repeat(50)));
        for columns in 1..40 {
            let lines = step.while_running(seconds(1), Room { rows: 3, columns }, Palette::PLAIN);
            assert_eq!(lines.len(), 3);
            assert!(lines.iter().all(|line| measure_text_width(line) <= columns), "{lines:?}");
        }
    }

    #[test]
    fn a_failure_keeps_remarks_and_shows_the_first_failed_hosts() {
        let mut step = StepView::new("[8/9] join the workers".to_owned(), 4, false);
        for host in ["a", "b", "c", "d"] {
            step.remark(host, "set aside etc/own");
            step.command(host, "true");
            step.output(host, "fine");
            step.command(host, "kubeadm join");
            step.output(host, "timed out");
        }
        step.remark("b", "this is what the host knows");
        step.output("b", "kubelet: no cgroups");
        step.host_done("a", TaskEnd::Succeeded);
        ["b", "c", "d"].iter().for_each(|host| step.host_done(host, TaskEnd::Failed));
        assert_eq!(
            [vec![step.verdict(seconds(42), ROOM, Palette::PLAIN)], step.notes(), step.failure()]
                .concat(),
            [
                "[8/9] join the workers    failed on 3 of 4 hosts       42 s",
                "  [a, b, c, d] set aside etc/own",
                "  [b] $ kubeadm join",
                "  [b] timed out",
                "  [b] this is what the host knows",
                "  [b] kubelet: no cgroups",
                "  [c] $ kubeadm join",
                "  [c] timed out",
                "  (`caulk logs` has the output of 1 more host)",
            ]
        );
    }

    #[test]
    fn a_step_is_done_only_if_every_host_has_succeeded() {
        let verdict = |ends: &[TaskEnd]| {
            let mut step = StepView::new("x".to_owned(), 2, false);
            ends.iter().for_each(|end| step.host_done("a", *end));
            let line = step.verdict(seconds(1), ROOM, Palette::PLAIN);
            line[1..].trim_end_matches("1.0 s").trim().to_owned()
        };
        assert_eq!(verdict(&[]), "not begun");
        assert_eq!(verdict(&[TaskEnd::Succeeded]), "done on 1 of 2 hosts");
        assert_eq!(verdict(&[TaskEnd::Succeeded, TaskEnd::Interrupted]), "stopped");
        assert_eq!(verdict(&[TaskEnd::Succeeded, TaskEnd::Succeeded]), "done");
    }
}
