use serde_json::json;

use super::*;
use crate::env::env;
use crate::{Credentials, Record};

const REFERENCE: &str = "T=ref+caulk://spec.env.T";

fn file(values: &[&str]) -> Concealed {
    let mut concealed = Concealed::default();
    for value in values {
        concealed.add("spec.env.T", true, format!("T={value}"), vec![(*value).to_owned()]);
    }
    concealed
}

fn spec(assignments: &[&str]) -> Spec {
    Spec { env: env(assignments), ..Spec::default() }
}

fn record(assignments: &[&str]) -> Record {
    let mut record = Record::new("c".parse().unwrap(), String::new());
    record.spec = spec(assignments);
    record
}

fn knowing(files: &[&str]) -> Credentials {
    let mut credentials = Credentials::default();
    files.iter().for_each(|value| credentials.learn(&file(&[value]), &mut record(&[])).unwrap());
    credentials
}

fn stored(credentials: &Credentials, text: &str) -> Value {
    let mut value = json!(text);
    credentials.references().conceal(&mut value);
    value
}

fn read(credentials: &Credentials, mut stored: Value) -> Value {
    credentials.references().reveal(&mut stored);
    stored
}

#[test]
fn what_was_stored_before_a_rotation_still_means_the_old_value() {
    let rotated = knowing(&["first", "second"]);
    assert_eq!(read(&rotated, stored(&knowing(&["first"]), "T=first")), "T=first");
    assert_eq!(read(&rotated, json!(REFERENCE)), "T=first");
    assert_eq!(read(&rotated, stored(&rotated, "T=second")), "T=second");
}

#[test]
fn an_operator_who_missed_a_rotation_lacks_the_secret() {
    let rotated = stored(&knowing(&["first", "second"]), "T=second");
    let seen = read(&knowing(&["first"]), rotated);
    let refusal = require_secret(seen.as_str().unwrap()).unwrap_err();
    assert!(refusal.message.ends_with("`spec.env.T`"), "{refusal}");
}

#[test]
fn the_items_of_a_list_keep_their_references_when_they_change_places() {
    let mut credentials = Credentials::default();
    for values in [["first", "second"], ["second", "third"]] {
        credentials.learn(&file(&values), &mut record(&[])).unwrap();
    }
    let now = spec(&["T=second", "T=third"]);
    let shown = [REFERENCE, &format!("{REFERENCE}~2")];
    let held = credentials.concealed.held_by(&now);
    assert_eq!(held.conceal_in(now.clone()).unwrap(), spec(&shown));
    assert_eq!(held.reveal_in(spec(&shown)).unwrap(), now);
}

#[test]
fn a_number_that_an_earlier_release_gave_a_rotated_secret_still_opens() {
    let numbered = format!("{REFERENCE}~2");
    let mut credentials = Credentials::default();
    let entries = json!([{"reference": numbered, "text": "T=second", "parts": ["second"]}]);
    credentials.concealed = serde_json::from_value(entries).unwrap();
    assert_eq!(read(&credentials, json!(numbered)), "T=second");
    let now = spec(&["T=second"]);
    let held = credentials.concealed.held_by(&now);
    assert_eq!(held.conceal_in(now.clone()).unwrap(), spec(&[REFERENCE]));
    for written in [REFERENCE, &numbered] {
        assert_eq!(held.reveal_in(spec(&[written])).unwrap(), now);
    }

    let mut adopted = record(&[&numbered]);
    Credentials::default().learn(&file(&["second"]), &mut adopted).unwrap();
    assert_eq!(adopted.spec, now);
}

#[test]
fn an_old_value_is_kept_while_a_file_has_it_and_files_are_read_once() {
    let values: Vec<String> = (0..50).map(|number| format!("value-{number}.")).collect();
    let mut concealed = file(&values.iter().map(String::as_str).collect::<Vec<_>>());
    let mut reads = 0;
    let files = ["word: value-7.", "none"].into_iter().inspect(|_| reads += 1).map(Vec::from);
    concealed.retain(&record(&["T=value-9."]), files);
    let remaining: Vec<&str> = concealed.entries.iter().map(|entry| entry.text.as_str()).collect();
    assert_eq!((remaining, reads), (vec!["T=value-7.", "T=value-9."], 2));
}
