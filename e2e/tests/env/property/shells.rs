//! Thousands of cases, with the expansion called directly and this machine's shells.

use std::fs;
use std::process::Command as Process;

use caulk_e2e::Outcome;
use caulk_spec::{Assignment, Command, Env, Program};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tempfile::TempDir;

use super::places::{PLACES, SHOW};
use super::runner;
use super::values::{quoted_words, value};

const SHELLS: [&[&str]; 3] = [&["dash"], &["bash"], &["busybox", "sh"]];

fn expand(command: &Command, value: &str) -> Program {
    let env = Env::from_iter([format!("V={value}").parse::<Assignment>().expect("an assignment")]);
    command.expand(&env, &mut Vec::new()).expect("an expansion").remove(0)
}

/// What each shell prints for a line, having checked that it did nothing else.
fn outputs(line: &str, value: &str) -> Result<Vec<String>, TestCaseError> {
    let Program::Shell(script) = expand(&Command::Lines(vec![format!("{SHOW}\n{line}")]), value)
    else {
        return Err(TestCaseError::fail("a shell line became an argv"));
    };
    let folder = TempDir::new()?;
    // Something for a stray `*` or `?` to match.
    fs::write(folder.path().join("z"), "")?;
    let run = |shell: &[&str]| {
        let mut process = Process::new(shell[0]);
        process.args(&shell[1..]).args(["-c", &script]).current_dir(&folder).env_clear();
        let outcome = Outcome::of(process.env("PATH", "/usr/bin:/bin").env("V", value));
        prop_assert!(outcome.code == Some(0) && outcome.stderr.is_empty(), "{outcome}");
        prop_assert!(fs::read_dir(&folder)?.count() == 1, "a value was executed\n{outcome}");
        Ok(outcome.stdout)
    };
    SHELLS.into_iter().map(run).collect()
}

#[track_caller]
fn check<S: Strategy>(
    cases: u32,
    salt: usize,
    strategy: S,
    test: impl Fn(S::Value) -> Result<(), TestCaseError>,
) {
    if let Err(failure) = runner(cases, salt).run(&strategy, test) {
        panic!("{failure}");
    }
}

#[test]
fn a_reference_gives_its_value_exactly_in_every_place() {
    for (index, place) in PLACES.iter().enumerate() {
        check(30, index, value(), |value| {
            let line = place.line("V");
            prop_assert_eq!(
                outputs(&line, &value)?,
                vec![place.output("V", &value); 3],
                "{}",
                line
            );
            Ok(())
        });
    }
}

#[test]
fn one_place_does_not_disturb_the_next() {
    check(200, 0, (vec(select(PLACES), 2..6), value()), |(places, value)| {
        let lines: Vec<_> = places.iter().map(|place| place.line("V")).collect();
        let expected: String = places.iter().map(|place| place.output("V", &value)).collect();
        prop_assert_eq!(outputs(&lines.join("\n"), &value)?, vec![expected; 3]);
        Ok(())
    });
}

#[test]
fn a_whole_word_gives_the_words_that_its_value_spells() {
    check(200, 0, quoted_words(), |(words, value)| {
        let expected: String = words.iter().map(|word| format!("[{word}]")).collect();
        prop_assert_eq!(outputs("show $(V)", &value)?, vec![expected; 3]);
        Ok(())
    });
}

#[test]
fn a_whole_word_loses_nothing_but_quotes_and_spaces_however_it_is_quoted() {
    let plain = |text: &str| text.replace(|c| "'\"\\ \t\n".contains(c), "");
    check(200, 0, value(), |value| {
        for output in outputs("printf %s '' $(V)", &value)? {
            prop_assert_eq!(plain(&output), plain(&value));
        }
        Ok(())
    });
}

#[test]
fn an_argument_is_expanded_in_one_pass() {
    let pieces =
        [("$(V)", None), ("$$", Some("$")), ("$$(V)", Some("$(V)")), ("$(NOPE)", Some("$(NOPE)"))];
    let plain = ["$V", "${V}", "(V)", ")", "\\", "'", " "].map(|text| (text, Some(text)));
    let pieces = vec(select([&pieces[..], &plain].concat()), 0..8);
    check(2000, 0, (pieces, value()), |(pieces, value)| {
        let written: String = pieces.iter().map(|(written, _)| *written).collect();
        let expected: String = pieces.iter().map(|(_, text)| text.unwrap_or(&value)).collect();
        prop_assert_eq!(
            expand(&Command::Argv(vec![written]), &value),
            Program::Argv(vec![expected])
        );
        Ok(())
    });
}
