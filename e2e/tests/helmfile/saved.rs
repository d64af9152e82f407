//! Files as people save them, and the ways in which the tool is started.

use std::os::unix::fs::symlink;
use std::process::Command;

use caulk_e2e::{Outcome, caulk_binary};

use crate::desk::Desk;

const FILE: &str = "helmfile.yaml.gotmpl";
const TEXT: &str = "environments:\n  default:\n    values: [{a: b}]\n---\n\
                    releases:\n- {name: {{ .Values.a }}, chart: x/a}\n";

#[test]
fn line_ends_and_encodings_change_nothing() {
    let desk = Desk::default();
    desk.write(FILE, TEXT);
    let clean = desk.agree("build", 0).prints("name: b").stdout;

    let windows = format!("\u{feff}{}", TEXT.replace('\n', "\r\n"));
    desk.write(FILE, &windows);
    assert_eq!(desk.agree("build", 0).stdout, clean);

    desk.write(FILE, windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(desk.alone("build").succeeds().stdout, clean);
}

#[test]
fn linked_as_helmfile_it_is_that_tool() {
    let desk = Desk::default();
    desk.write(FILE, TEXT);
    symlink(caulk_binary(), desk.home().join("helmfile")).unwrap();
    for words in ["list", "--version"] {
        let mut linked = Command::new(desk.home().join("helmfile"));
        let outcome = Outcome::of(linked.current_dir(desk.home()).arg(words)).succeeds();
        assert_eq!(outcome.stdout, desk.agree(words, 0).stdout);
    }
}

#[test]
fn a_state_can_come_from_standard_input() {
    let desk = Desk::default();
    let state = b"releases: [{name: piped, chart: x/a}]";
    Outcome::with_input(&mut desk.command("helmfile -f - build"), state)
        .succeeds()
        .prints("name: piped");
}

#[test]
fn what_caulk_lacks_is_refused_by_name() {
    let desk = Desk::default();
    desk.write("helmfile.yaml", "bases: [s3://bucket/base.yaml]\n");
    desk.alone("build").fails().says("`s3`").says("helmfile.yaml:1");
    desk.alone("HELMFILE_GO_YAML_V3=false build").fails().says("HELMFILE_GO_YAML_V3");
    desk.alone("init").fails().says("`init`");
    desk.alone("biuld").exits(3).says("`build`");
}

#[test]
fn what_build_prints_loads_again() {
    let desk = Desk::default();
    desk.write("v.yaml", "a: 1\n");
    let releases =
        "releases: [{name: a, chart: x/a, values: [v.yaml]}, {name: b, chart: x/b, needs: [a]}]";
    desk.write("helmfile.yaml", format!("values: [{{b: 2}}]\n{releases}\n"));
    desk.write("built.yaml", desk.agree("build --embed-values", 0).stdout);
    desk.agree("-f built.yaml build", 0).prints("filepath: built.yaml").prints("- a: 1");

    // helmfile refuses this one, since its `environments` and `releases` are in one part.
    desk.write("helmfile.yaml", format!("environments: {{far: {{}}}}\n---\n{releases}\n"));
    desk.write("built.yaml", desk.agree("build -e far", 0).stdout);
    let listed = desk.agree("list -e far", 0).stdout;
    assert_eq!(desk.alone("-f built.yaml list -e far").succeeds().stdout, listed);
}

#[test]
fn destroy_does_not_pass_over_a_word_that_may_name_a_release() {
    let desk = Desk::default();
    desk.write("helmfile.yaml", "releases: [{name: web, chart: x/a}, {name: db, chart: x/a}]");
    desk.alone("destroy web").exits(3).says("-l name=");
}
