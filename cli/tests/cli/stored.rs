//! What a release has stored and printed stays good. The files in `stored/v1` never change.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::operator::Operator;

const FILES: &str = "tests/cli/stored/v1";
const RECORD: &str = "home/clusters/edge/record.json";

fn copy(from: &Path, operator: &Operator, to: &str) {
    for entry in fs::read_dir(from).expect("a folder").flatten() {
        let to = format!("{to}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            copy(&entry.path(), operator, &to);
        } else {
            operator.write(&to, fs::read(entry.path()).expect("a file"));
        }
    }
}

/// A cluster of two hosts with an app, whose last run was killed in the second line of `tool`.
fn restored() -> Operator {
    let operator = Operator::new();
    copy(Path::new(FILES), &operator, ".");
    operator.run(&["load", "-i", "images.tar.gz"]);
    operator
}

/// Later releases may add fields, and must keep the rest.
fn holds(printed: &Value, golden: &Value) -> bool {
    match (printed, golden) {
        (Value::Object(printed), Value::Object(golden)) => {
            golden.iter().all(|(key, value)| printed.get(key).is_some_and(|own| holds(own, value)))
        }
        (Value::Array(printed), Value::Array(golden)) => {
            printed.len() == golden.len()
                && printed.iter().zip(golden).all(|(own, value)| holds(own, value))
        }
        _ => printed == golden,
    }
}

#[test]
fn a_stored_cluster_opens_whole_and_plans_only_what_was_left() {
    let operator = restored();
    let config = ["config", "--show-passwords"];
    let commands: [&[&str]; 4] = [&config, &["status"], &["history"], &["plan", "--offline"]];
    for command in commands {
        let printed = operator.run(&[command, &["--cluster", "edge", "-o", "json"]].concat());
        let golden = operator.read(&format!("printed/{}.json", command[0]));
        let [printed_json, golden] =
            [&printed, &golden].map(|text| serde_json::from_str(text).unwrap());
        assert!(holds(&printed_json, &golden), "{command:?} printed {printed}");
    }
}

#[test]
fn a_journal_that_was_cut_in_the_middle_of_a_line_still_opens() {
    let (operator, journal) = (restored(), "home/clusters/edge/runs/2.jsonl");
    let whole = operator.run(&["status", "--cluster", "edge"]);
    operator.write(journal, operator.read(journal) + "{\"time\":\"20");
    assert_eq!(operator.run(&["status", "--cluster", "edge"]), whole);
}

#[test]
fn a_later_or_damaged_record_is_refused_and_left_as_it_is() {
    let operator = restored();
    let record = operator.read(RECORD);
    for (text, words) in [
        (record.replacen("\"version\": 1", "\"version\": 99", 1), "format version 99"),
        (record[..200].to_owned(), "damaged"),
    ] {
        operator.write(RECORD, &text);
        let outcome = operator.try_run(&["plan", "--offline", "--cluster", "edge"]);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(words), "{outcome:#?}");
        assert_eq!(operator.read(RECORD), text);
    }
}

#[test]
fn forgetting_to_name_the_cluster_does_not_install_on_this_machine() {
    let operator = restored();
    let outcome = operator.try_run(&["run", "tool:1"]);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("--cluster edge"), "{outcome:#?}");
    assert!(operator.run(&["status"]).starts_with("Cluster edge"));
}

#[test]
fn run_goes_to_the_hosts_of_the_only_cluster_only_after_a_persons_yes() {
    let operator = restored();
    let screen = operator.at_terminal("run tool:1 --yes").exits(1);
    assert!(screen.contains("--cluster edge"), "{screen}");
    let mut terminal = operator.at_terminal("run tool:1");
    assert!(terminal.wait_for("[y/N]").starts_with("This runs on the cluster edge, at "));
    terminal.type_in("n\n");
    terminal.exits(1);
    assert!(!operator.path("home/clusters/default/record.json").exists());
}
