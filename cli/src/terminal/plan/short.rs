//! What changes, where and why, on a screen or two.
//!
//! A step is known by its title, its reasons and its hosts, so a new kind needs no code here.

use std::collections::{BTreeSet, HashMap};

use caulk_engine::report::{Action, Change, FileReport, PlanReport, StepReport};
use caulk_spec::record::StepKind;
use console::{measure_text_width, truncate_str};

use crate::terminal::style::{Palette, Tone, count, some_of};
use crate::terminal::{printable, shown};

const WIDTH: usize = 79;
/// A longer title pushes its own row aside, and not the whole table.
const WIDEST_TITLES: usize = 46;
const MOST_COMMANDS: usize = 3;
const MOST_FILES: usize = 5;
const MOST_LINES_OF_A_DIFF: usize = 20;
/// The reason of a step that has never run, whose files differ from nothing that the user has had.
const NEW: &str = "new";

pub(super) fn text(report: &PlanReport, palette: Palette) -> String {
    let lines_of = |text: String| printable(&text).lines().map(str::to_owned).collect::<Vec<_>>();
    let heading =
        format!("{} {}", if report.is_new { "New cluster" } else { "Cluster" }, report.cluster);
    let changes = report.changes.iter().map(|it| change(it, palette));
    let consents = lines_of(super::consents(report));
    let paragraphs = [
        [palette.paint(Tone::Strong, &heading)].into_iter().chain(changes).collect(),
        lines_of(super::drift(report)),
        Table::of(report, palette).lines(),
        consents.iter().map(|line| palette.paint(Tone::Bad, line)).collect(),
        vec![
            palette.paint(Tone::Strong, &total(report)),
            palette.paint(Tone::Faint, "Give -v to see every command, file and variable."),
        ],
    ];
    let paragraphs = paragraphs.iter().filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

fn change(change: &Change, palette: Palette) -> String {
    let (sign, tone) = match change.action {
        Action::Add => ("+", Tone::Good),
        Action::Change => ("~", Tone::Changed),
        Action::Remove => ("-", Tone::Bad),
    };
    let hosts = match change.hosts.as_slice() {
        [] => String::new(),
        [only] => format!("host {only}: "),
        several => format!("hosts {}: ", some_of(several, WIDTH / 2)),
    };
    let text = shown(&format!("{hosts}{}", change.text)).replace('\n', "\\n");
    format!("  {} {}", palette.paint(tone, sign), truncate_str(&text, 3 * WIDTH, "..."))
}

fn total(report: &PlanReport) -> String {
    let tasks = report.steps.iter().flat_map(|step| &step.hosts);
    let hosts: BTreeSet<&str> = tasks.map(|task| task.host.as_str()).collect();
    let firsts = report.steps.iter().filter_map(|step| step.hosts.first());
    let reasons = grouped(firsts.map(|task| (task.reason, ())));
    let reasons =
        reasons.iter().map(|(reason, steps)| format!("{} {}", steps.len(), words(reason)));
    let mut total = format!("Plan: {}", count(report.steps.len(), "step"));
    if !hosts.is_empty() {
        let reasons = reasons.collect::<Vec<_>>().join(", ");
        total += &format!(" on {} ({reasons})", count(hosts.len(), "host"));
    }
    if !report.removals.is_empty() {
        total += &format!(", and {}", count(report.removals.len(), "removal"));
    }
    total + "."
}

/// The steps, each with a row for each of its reasons.
struct Table<'a> {
    report: &'a PlanReport,
    palette: Palette,
    /// The widths of the columns.
    numbers: usize,
    titles: usize,
    reasons: usize,
}

impl<'a> Table<'a> {
    fn of(report: &'a PlanReport, palette: Palette) -> Self {
        let titles = report.steps.iter().map(|step| measure_text_width(&step.title));
        let tasks = report.steps.iter().flat_map(|step| &step.hosts);
        Self {
            report,
            palette,
            numbers: report.steps.len().to_string().len() + 3,
            titles: titles.filter(|width| *width <= WIDEST_TITLES).fold("STEP".len(), usize::max),
            reasons: tasks.map(|task| words(task.reason).len()).fold("WHY".len(), usize::max),
        }
    }

    fn lines(&self) -> Vec<String> {
        if self.report.steps.is_empty() {
            return Vec::new();
        }
        let header = format!("{}{:2$}  WHERE", self.start("", "STEP"), "WHY", self.reasons);
        let mut lines = vec![self.palette.paint(Tone::Faint, &header)];
        for (step, number) in self.report.steps.iter().zip(1..) {
            lines.extend(self.rows(step, number));
            let details = self.commands(step).into_iter().chain(self.diffs(step));
            lines.extend(details.map(|line| format!("{:1$}{line}", "", self.numbers + 3)));
        }
        lines
    }

    fn start(&self, number: &str, title: &str) -> String {
        let gap = self.titles.saturating_sub(measure_text_width(title)) + 2;
        format!("{number:>0$} {title}{1:gap$}", self.numbers, "")
    }

    fn rows(&self, step: &StepReport, number: usize) -> Vec<String> {
        let first = self.start(&format!("{number}."), &printable(&step.title));
        let starts = [first.clone()].into_iter().chain(std::iter::repeat(self.start("", "")));
        let groups = grouped(step.hosts.iter().map(|task| (task.reason, task.host.as_str())));
        let row = |((reason, hosts), start): (&(&str, Vec<&str>), String)| {
            let tone = match *reason {
                NEW => Tone::Good,
                "removed" => Tone::Bad,
                _ => Tone::Changed,
            };
            let reason = self.palette.paint(tone, &format!("{:1$}", words(reason), self.reasons));
            let room = WIDTH.saturating_sub(measure_text_width(&start) + self.reasons + 2);
            format!("{start}{reason}  {}", self.hosts(hosts, room))
        };
        let rows: Vec<String> = groups.iter().zip(starts).map(row).collect();
        if rows.is_empty() { vec![first.trim_end().to_owned()] } else { rows }
    }

    /// A master may do several tasks of one step, and is named once.
    fn hosts(&self, hosts: &[&str], room: usize) -> String {
        let hosts: Vec<&str> =
            grouped(hosts.iter().map(|it| (*it, ()))).iter().map(|it| it.0).collect();
        match hosts.len() {
            2 if self.report.host_count == 2 => "both hosts".to_owned(),
            all @ 3.. if self.report.host_count == all => format!("all {all} hosts"),
            _ => printable(&some_of(&hosts, room)).into_owned(),
        }
    }

    /// An image's own command is shown, since its title says nothing of what it does.
    fn commands(&self, step: &StepReport) -> Vec<String> {
        let task = step.hosts.first().filter(|_| step.kind == StepKind::Run);
        let commands = task.map_or(&[][..], |task| &task.lines);
        let line = |command: &String| {
            let text = format!("$ {}", printable(command.trim()).replace('\n', "\\n"));
            truncate_str(&text, WIDTH - self.numbers - 3, "...").into_owned()
        };
        let first = commands.iter().take(MOST_COMMANDS).map(line);
        first.chain(self.rest(commands.len(), MOST_COMMANDS, "command")).collect()
    }

    fn diffs(&self, step: &StepReport) -> Vec<String> {
        let tasks = step.hosts.iter().filter(|task| task.reason != NEW);
        let files = tasks.flat_map(|task| task.files.iter().map(|file| (file, task.host.as_str())));
        let files = grouped(files.filter(|(file, _)| !file.is_generated));
        let mut lines = Vec::new();
        for (file, hosts) in files.iter().take(MOST_FILES) {
            let mut heading = format!("file {}", file.path);
            if hosts.len() < step.hosts.len() {
                heading += &format!(" on {}", some_of(hosts, WIDTH / 2));
            }
            lines.push(printable(&heading).into_owned());
            lines.extend(self.diff(file).iter().map(|line| format!("  {line}")));
        }
        lines.extend(self.rest(files.len(), MOST_FILES, "file"));
        lines
    }

    fn diff(&self, file: &FileReport) -> Vec<String> {
        let diff = printable(&file.diff);
        let lines: Vec<&str> = diff.lines().skip_while(|line| line.starts_with("@@")).collect();
        let painted = |line: &&str| match line.chars().next() {
            Some('+') => self.palette.paint(Tone::Good, line),
            Some('-') => self.palette.paint(Tone::Bad, line),
            Some('@') => self.palette.paint(Tone::Faint, " ..."),
            _ => self.palette.paint(Tone::Faint, line),
        };
        let first = lines.iter().take(MOST_LINES_OF_A_DIFF).map(painted);
        first.chain(self.rest(lines.len(), MOST_LINES_OF_A_DIFF, "line")).collect()
    }

    /// Says how many are left out, if any is.
    fn rest(&self, all: usize, most: usize, noun: &str) -> Option<String> {
        let more = all.checked_sub(most).filter(|more| *more > 0)?;
        Some(
            self.palette.paint(Tone::Faint, &format!("({})", count(more, &format!("more {noun}")))),
        )
    }
}

/// The values of each key, with the keys in the order in which they first come.
fn grouped<K, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)>
where
    K: Copy + Eq + std::hash::Hash,
{
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    let mut places = HashMap::new();
    for (key, value) in pairs {
        let place = *places.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(value);
    }
    groups
}

/// Turns a name such as `doneByHand` into words.
fn words(name: &str) -> String {
    let spelt = |c: char| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase());
    name.chars().flat_map(spelt).collect()
}
