//! Runs the files in `cases`.
//!
//! | A line that starts with | Means |
//! |---|---|
//! | `== ` | a new case, in an empty folder |
//! | `-- ` | a file of this name, which holds the lines that follow |
//! | `$ `, `1$ `, `3$ ` | both tools run this, agree, and exit with 0, 1 or 3 |
//! | `!$ ` | caulk alone runs this, and fails: helmfile would not end |
//! | `> ` | caulk says this. Without such a line, it gives no warning |

use std::fs;
use std::panic::{self, AssertUnwindSafe};

use caulk_e2e::repo_file;

use crate::desk::Desk;

pub(crate) fn run(name: &str) {
    let text =
        fs::read_to_string(repo_file(&format!("e2e/tests/helmfile/cases/{name}.txt"))).unwrap();
    let text = format!("\n{text}");
    let cases = text.split("\n== ").skip(1).map(|case| case.split_once('\n').unwrap());
    let fails =
        |(_, body): &(&str, &str)| panic::catch_unwind(AssertUnwindSafe(|| case(body))).is_err();
    let failed: Vec<&str> = cases.filter(fails).map(|(title, _)| title).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

fn case(body: &str) {
    let desk = Desk::default();
    let mut lines = body.lines().peekable();
    let mut commands = 0;
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("-- ") {
            let is_content = |line: &&str| !line.starts_with("-- ") && command(line).is_none();
            let content = std::iter::from_fn(|| lines.next_if(is_content));
            desk.write(name, content.map(|line| format!("{line}\n")).collect::<String>());
            continue;
        }
        let mut outcome = match command(line).expect(line) {
            ("!", words) => desk.alone(words).fails(),
            (code, words) => desk.agree(words, code.parse().unwrap_or(0)),
        };
        if lines.peek().is_none_or(|next| !next.starts_with("> ")) {
            outcome = outcome.never_says("warning:");
        }
        while let Some(said) = lines.next_if(|line| line.starts_with("> ")) {
            outcome = outcome.says(&said[2..]);
        }
        commands += 1;
    }
    assert!(commands > 0, "the case runs nothing");
}

fn command(line: &str) -> Option<(&str, &str)> {
    line.split_once("$ ").filter(|(code, _)| ["", "1", "3", "!"].contains(code))
}
