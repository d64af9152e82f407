//! The formats that every later release must keep: digests, the store's index, and JSON output.

use std::fs;

use caulk_e2e::{Caulk, repo_file};

use crate::operator::Operator;

#[track_caller]
fn assert_golden(name: &str, actual: &str) {
    let golden = fs::read_to_string(repo_file(&format!("e2e/tests/images/golden/{name}")));
    assert_eq!(actual.trim_end(), golden.expect("a golden file").trim_end(), "{name}");
}

#[test]
fn a_known_build_gives_the_known_digest_and_output() {
    let caulk = Caulk::new();
    caulk.sources(&["web.yaml"]);
    let kubefile =
        "FROM scratch\nENV A=1\nLABEL l=2\nAPP web local://web.yaml\nAPPENV web B=3\nLAUNCH web";
    caulk.try_build(kubefile, "--platform linux/arm64").succeeds();
    assert_golden(
        "index.json",
        &fs::read_to_string(caulk.state().join("images/index.json")).unwrap(),
    );
    assert_golden("images.json", &caulk.run("images -o json").stdout);
    assert_golden("inspect.json", &caulk.run("inspect --files -o json app:1").stdout);
    assert_golden("inspect.txt", &caulk.run("inspect --files app:1").stdout);
}

#[test]
fn each_commands_help_has_an_example() {
    let caulk = Caulk::new();
    for command in ["build", "images", "inspect", "tag", "rmi", "prune", "save", "load"] {
        caulk.run(&format!("{command} --help")).succeeds().prints(&format!("\n  caulk {command}"));
    }
}
