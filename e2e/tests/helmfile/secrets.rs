//! Secrets among an environment's and a release's values.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use caulk_e2e::{Outcome, tool};

use crate::desk::Desk;

const SECRET: &str = "correct-horse";
const WRITE: &str = "SOPS_AGE_KEY_FILE=key.txt write-values --output-file-template out/a.yaml";

/// Encrypts files in place with the real sops, to a new key.
fn desk_with(files: &[(&str, String)]) -> Desk {
    let desk = Desk::default();
    let run = |program: &str, arguments: &[&str]| {
        Outcome::of(Command::new(tool(program)).current_dir(desk.home()).args(arguments))
            .succeeds()
            .stdout
    };
    run("sops/bin/age-keygen", &["-o", "key.txt"]);
    let recipient = run("sops/bin/age-keygen", &["-y", "key.txt"]);
    for (name, text) in files {
        desk.write(name, text);
        run("sops/bin/sops", &["--encrypt", "--in-place", "--age", recipient.trim(), name]);
    }
    // helmfile decrypts with `helm secrets decrypt FILE`, which sops itself can answer.
    let plugin =
        format!("name: secrets\nversion: 4.7.0\ncommand: {}", tool("sops/bin/sops").display());
    desk.write(".local/share/helm/plugins/secrets/plugin.yaml", plugin);
    desk
}

#[test]
fn secrets_win_over_values_and_their_file_is_private() {
    let desk = desk_with(&[
        ("env.yaml", format!("db: {SECRET}\n")),
        ("env.hcl", "values {\n  token = upper(\"abcd\")\n}\n".to_owned()),
        ("own.yaml", "own: battery-staple\n".to_owned()),
    ]);
    desk.write(
        "helmfile.yaml.gotmpl",
        "environments: {default: {secrets: [env.yaml, env.hcl], values: [{db: plain}]}}\n---\n\
         releases:\n- {name: a, chart: x/a, secrets: [own.yaml], values: [{own: plain}, {{ toJson .Values }}]}\n",
    );
    desk.agree(WRITE, 0);
    desk.alone(WRITE).succeeds().never_says(SECRET);
    let written = desk.home().join("out/a.yaml");
    let expected = format!("db: {SECRET}\nown: battery-staple\ntoken: ABCD\n");
    assert_eq!(fs::read_to_string(&written).unwrap(), expected);
    assert_eq!(written.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_reference_reads_one_key_of_a_file() {
    let desk = desk_with(&[("db.yaml", format!("db: {{password: {SECRET}}}\n"))]);
    let release = "{name: a, chart: x/a, values: [{password: 'ref+sops://db.yaml#/db/password'}]}";
    desk.write("helmfile.yaml", format!("releases: [{release}]\n"));
    desk.agree(WRITE, 0).never_says(SECRET);
}

#[test]
fn no_error_shows_a_secret() {
    let desk = desk_with(&[("env.yaml", format!("db: {SECRET}\n"))]);
    for fault in
        ["{{ fail .Values.db }}", "{{ .Values.db }}: 1", "releases: [{{ .Values.db }}: [}]"]
    {
        let state = format!("environments: {{default: {{secrets: [env.yaml]}}}}\n---\n{fault}\n");
        desk.write("helmfile.yaml.gotmpl", state);
        desk.alone(WRITE).fails().says("helmfile.yaml.gotmpl:3").never_says(SECRET);
    }
}
