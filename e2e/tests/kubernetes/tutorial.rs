//! The commands of `docs/tutorial.md` work as the page gives them, and print what it shows.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use caulk_e2e::{Outcome, at_exit, cache, caulk_binary, repo_file, wait_for_turn};
use tempfile::TempDir;

const NETWORK: &str = "caulk-tutorial";

/// The binary under test stands in for the one that this would install.
const INSTALL: &str = "cargo install --locked --path cli\n";

/// One `sh` block of the page, and the `text` block that follows it, if any.
struct Step<'a> {
    commands: &'a str,
    screen: &'a str,
}

fn steps_of(page: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').expect("a block of lines") {
            ("sh", commands) => steps.push(Step { commands, screen: "" }),
            ("text", screen) => steps.last_mut().expect("commands before a screen").screen = screen,
            (language, _) => panic!("a block of {language:?} is neither run nor compared"),
        }
    }
    steps
}

/// A new user at a terminal of 80 by 24, who starts at the top of the checkout.
struct Reader(TempDir);

impl Reader {
    fn new() -> Self {
        let reader = Self(TempDir::with_prefix("caulk-reader").expect("a temporary folder"));
        fs::create_dir(reader.home().join("bin")).expect("a folder for programs");
        symlink(caulk_binary(), reader.home().join("bin/caulk")).expect("a link to the binary");
        fs::write(reader.home().join("session"), "").expect("an empty session");
        reader
    }

    fn home(&self) -> &Path {
        self.0.path()
    }

    /// Each step has a shell of its own, and leaves its variables and its directory to the next.
    fn types(&self, commands: &str) -> Outcome {
        let keep = r#"{ export -p; printf 'cd %q\n' "$PWD"; } >~/session"#;
        let step = format!("set -e\nstty cols 80 rows 24\n. ~/session\n{commands}{keep}\n");
        fs::write(self.home().join("step"), step).expect("the step's script");

        let path = format!("{}/bin:{}", self.home().display(), env::var("PATH").expect("a PATH"));
        let mut terminal = Command::new("script");
        terminal.args(["--quiet", "--return", "--command", "bash ~/step", "/dev/null"]);
        terminal.current_dir(repo_file(".")).env_clear();
        terminal.envs(env::vars().filter(|(name, _)| name == "DOCKER_HOST"));
        terminal.envs([("PATH", path.as_str()), ("TERM", "xterm"), ("LANG", "C.UTF-8")]);
        Outcome::of(terminal.env("HOME", self.home()).env("CAULK_E2E_CACHE", cache()))
    }
}

/// What a terminal is left showing, with the lines that have scrolled away and with no colours.
fn final_screen(output: &str) -> String {
    let (mut rows, mut row) = (vec![String::new()], 0_usize);
    let mut characters = output.chars();
    while let Some(character) = characters.next() {
        match character {
            '\r' => {}
            '\n' => row += 1,
            '\x1b' => {
                let rest = characters.as_str().trim_start_matches('[');
                let Some(end) = rest.find(|it: char| it.is_ascii_alphabetic()) else { break };
                let count = rest[..end].parse().unwrap_or(1);
                match &rest[end..=end] {
                    "A" => row = row.saturating_sub(count),
                    "B" => row += count,
                    // caulk erases only from the start of a line.
                    "J" => rows.truncate(row),
                    "K" => rows[row].clear(),
                    _ => {}
                }
                characters = rest[end + 1..].chars();
            }
            _ => rows[row].push(character),
        }
        rows.resize(rows.len().max(row + 1), String::new());
    }
    rows.join("\n")
}

/// A line's words, without the times, dates and sizes, which differ between runs.
fn steady_words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in line.split_whitespace() {
        let is_unit = ["s", "min", "B", "kB", "MB", "GB"].contains(&word.trim_end_matches('.'));
        let is_date = word.starts_with(|it: char| it.is_ascii_digit()) && word.contains('-');
        if is_unit {
            words.pop();
        } else if !is_date {
            words.push(word);
        }
    }
    words
}

/// The first line of a screen that the output lacks at its place. A line of `…` stands for any.
fn first_missing<'a>(screen: &'a str, output: &str) -> Option<&'a str> {
    let mut printed = output.lines().map(steady_words);
    let mut shown = screen.lines().filter(|line| !["", "…"].contains(&line.trim()));
    shown.find(|line| !printed.any(|words| words == steady_words(line)))
}

fn has_network() -> bool {
    Outcome::of(Command::new("docker").args(["network", "inspect", NETWORK])).code == Some(0)
}

/// Removes the hosts that a failed step has left.
struct Hosts;

impl Hosts {
    const REMOVE: &str = r#"docker rm --force --volumes "$1-master" "$1-worker"
        docker network rm "$1""#;

    fn of(reader: &Reader) -> Self {
        assert!(!has_network(), "somebody is following the tutorial: {NETWORK} exists");
        // The reader's home outlives the suite only if that was killed during this test.
        let script = format!(r#"test -d "$2" || exit; {}; rm -rf "$2""#, Self::REMOVE);
        at_exit(&script, [Path::new(NETWORK), reader.home()]);
        Self
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        Command::new("sh").args(["-c", Self::REMOVE, "sh", NETWORK]).output().ok();
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let page = fs::read_to_string(repo_file("docs/tutorial.md")).unwrap();
    let mut steps = steps_of(&page);
    assert_eq!(steps.remove(0).commands, INSTALL);

    let _turn = wait_for_turn();
    let reader = Reader::new();
    let _hosts = Hosts::of(&reader);
    let mut missing = Vec::new();
    for Step { commands, screen } in steps {
        let output = final_screen(&reader.types(commands).succeeds().stdout);
        // With --nocapture, this gives the screens to copy into the page.
        println!("$ {commands}{output}");
        missing.extend(first_missing(screen, &output));
    }
    assert!(missing.is_empty(), "the page shows lines that were not printed: {missing:#?}");
    assert!(!has_network(), "the last step has left the hosts' network");
}

#[test]
fn a_screen_may_differ_from_the_output_only_in_its_times() {
    let printed = "\x1b[32mok\x1b[0m copy 1.2 s\r\nwork\r\n\r\x1b[1A\x1b[Jok join 1 min 3 s\r\n";
    let output = final_screen(printed);
    assert_eq!(first_missing("ok copy 9.0 s\n…\nok join 40.1 s\n", &output), None);
    assert_eq!(first_missing("ok join\nok copy\n", &output), Some("ok copy"));
    assert_eq!(first_missing("ok copy 2\n", &output), Some("ok copy 2"));
    assert_eq!(first_missing("work\n", &output), Some("work"));
}
