//! Builds a tree of files with both tools, and compares.

use std::collections::BTreeMap;
use std::process::{Command, Output};

use caulk_e2e::{Caulk, tool};

use crate::origins;

/// Files by their paths. The kustomization to build is in `top`.
pub(crate) type Files = BTreeMap<String, String>;

#[derive(PartialEq, Eq)]
pub(crate) enum Verdict {
    BothBuild,
    BothRefuse,
    /// With a report of the files and of the difference.
    Differ(String),
}

pub(crate) fn compare(files: &Files, flags: &str) -> Verdict {
    let desk = Caulk::new();
    origins::lay_out(files, &desk);
    let mut kustomize = Command::new(tool("kustomize/bin/kustomize"));
    kustomize.current_dir(desk.home()).env_clear().env("HOME", desk.home());
    let [theirs, ours] = [kustomize, desk.command("kustomize")].map(|it| build(it, flags));
    match (theirs.status.success(), ours.status.code()) {
        (true, Some(0)) if theirs.stdout == ours.stdout => Verdict::BothBuild,
        (false, Some(1)) if ours.stdout.is_empty() => Verdict::BothRefuse,
        _ => Verdict::Differ(report(files, &theirs, &ours)),
    }
}

fn build(mut command: Command, flags: &str) -> Output {
    let helm = tool("helm4/bin/helm");
    command.env("PATH", format!("{}:/usr/bin:/bin", helm.parent().unwrap().display()));
    command.args(["build", "top"]).args(flags.split_whitespace()).output().unwrap()
}

/// The files, then each tool's output from a little before the first line that differs.
fn report(files: &Files, theirs: &Output, ours: &Output) -> String {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (expected, found) = (text(&theirs.stdout), text(&ours.stdout));
    let same = expected.lines().zip(found.lines()).take_while(|(a, b)| a == b).count();
    let mut report: String =
        files.iter().map(|(name, text)| format!("--> {name}\n{text}")).collect();
    for (name, printed, output) in [("kustomize", &expected, theirs), ("caulk", &found, ours)] {
        let lines: Vec<&str> = printed.lines().skip(same.saturating_sub(6)).take(14).collect();
        report += &format!(
            "<-- {name}, {}\n{}\n{}",
            output.status,
            lines.join("\n"),
            text(&output.stderr)
        );
    }
    report
}
