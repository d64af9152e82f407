//! Files that the real sops encrypted.

use std::fs;

use caulk_e2e::{Helm, Outcome};

use crate::project::Project;

const SOPS: &str = "sops/bin/sops";
const USUAL_KEYS: &str = ".config/sops/age/keys.txt";

const VALUES: &str = "\
# a comment
data:
  password: hush-hush
  port: 5432
  ratio: 1.50
  enabled: true
  empty: ''
  none: null
  day: 2024-02-29T00:00:00Z
  lines: |
    one
    twö
  shown_unencrypted: 1.0e+3
  list:
  # inside a list
  - 'yes'
  - {deep: -7}
";

fn project() -> Project {
    let project =
        Project::new(Helm::V4, "releases: [{name: web, chart: ./app, secrets: [secret.yaml]}]");
    project.write("secret.yaml", VALUES);
    project
}

/// Makes a key, and gives its recipient.
fn new_key(project: &Project, file: &str) -> String {
    project.write(file, project.other("sops/bin/age-keygen", "").succeeds().stdout);
    project.other("sops/bin/age-keygen", &format!("-y {file}")).succeeds().stdout.trim().to_owned()
}

fn encrypt(project: &Project, words: &str) {
    project.other(SOPS, &format!("encrypt --in-place {words}")).succeeds();
}

fn values(project: &Project, env: &[(&str, &str)]) -> Outcome {
    let mut command = project.helmfile_command("write-values --output-file-template out.yaml");
    let mut outcome = Outcome::of(command.envs(env.iter().copied()));
    outcome.stdout = project.take("out.yaml");
    outcome
}

#[test]
fn every_kind_of_value_comes_back_as_sops_gives_it() {
    for flags in ["", "--encrypted-regex ^(password|list)$"] {
        let project = project();
        let recipient = new_key(&project, USUAL_KEYS);
        encrypt(&project, &format!("--age {recipient} {flags} secret.yaml"));
        assert!(!project.read("secret.yaml").contains("hush"));
        let decrypted = values(&project, &[]).succeeds().prints("hush-hush").stdout;
        project.helmfile("template").succeeds().prints("password: \"hush-hush\"");

        project.write("plain.yaml", project.other(SOPS, "decrypt secret.yaml").succeeds().stdout);
        project.edit("secrets: [secret.yaml]", "values: [plain.yaml]");
        assert_eq!(decrypted, values(&project, &[]).succeeds().stdout, "{flags}");
    }
}

#[test]
fn json_dotenv_and_whole_files_decrypt() {
    let project = project();
    let recipient = new_key(&project, USUAL_KEYS);
    project.write("a.json", r#"{"json": {"n": 12, "f": 0.5, "s": "from json"}}"#);
    project.write("b.env", "# note\nTOKEN=from=dotenv\n");
    project.write("c.key", "from a file\n");
    project.write("d.bin", [0xff, 0, 1]);
    for file in ["a.json", "b.env", "c.key", "d.bin"] {
        encrypt(&project, &format!("--age {recipient} {file}"));
    }
    let references = "c: 'ref+sops://c.key', d: 'ref+sops://d.bin?encode=base64', n: 'ref+sops://a.json#/json/n'";
    project.edit("[secret.yaml]", &format!("[a.json, b.env], values: [{{{references}}}]"));

    let expected = "TOKEN: from=dotenv\nc: |\n  from a file\nd: /wAB\njson:\n  f: 0.5\n  \"n\": 12\n  s: from json\n\"n\": 12\n";
    assert_eq!(values(&project, &[]).succeeds().stdout, expected);
}

#[test]
fn keys_are_found_where_sops_finds_them() {
    let project = project();
    let recipient = new_key(&project, "key");
    encrypt(&project, &format!("--age {recipient} secret.yaml"));
    let key = project.read("key");
    project.write("config/sops/age/keys.txt", key.replace('\n', "\r\n"));

    new_key(&project, USUAL_KEYS);
    values(&project, &[]).fails().says(&format!("no age key was found for {recipient}"));
    values(&project, &[("SOPS_AGE_KEY", &key.replace("KEY-1", "KEY-1Q"))])
        .fails()
        .says("line 3")
        .never_says("KEY-1");
    for setting in [
        ("SOPS_AGE_KEY", key.as_str()),
        ("SOPS_AGE_KEY_FILE", "key"),
        ("SOPS_AGE_KEY_CMD", "cat 'key'"),
        ("XDG_CONFIG_HOME", "config"),
    ] {
        values(&project, &[setting]).succeeds().prints("hush-hush");
    }
}

#[test]
fn an_ssh_key_serves_as_an_age_key() {
    for kind in ["ed25519", "rsa"] {
        let project = project();
        fs::create_dir(project.home().join(".ssh")).unwrap();
        let mut keygen =
            project.other_command("ssh-keygen", &format!("-t {kind} -f .ssh/id_{kind}"));
        Outcome::of(keygen.args(["-N", "", "-C", ""])).succeeds();
        let public = project.read(&format!(".ssh/id_{kind}.pub"));
        let mut sops = project.other_command(SOPS, "encrypt --in-place --age");
        Outcome::of(sops.args([public.trim(), "secret.yaml"])).succeeds();

        values(&project, &[]).succeeds().prints("hush-hush");
    }
}

#[test]
fn enough_key_groups_must_open() {
    let project = project();
    let groups =
        ["a", "b", "c"].map(|file| format!("{{age: [{}]}}", new_key(&project, file))).join(", ");
    let rule = format!("{{shamir_threshold: 2, mac_only_encrypted: true, key_groups: [{groups}]}}");
    project.write(".sops.yaml", format!("creation_rules: [{rule}]"));
    encrypt(&project, "secret.yaml");

    values(&project, &[("SOPS_AGE_KEY_CMD", "cat a c")]).succeeds().prints("hush-hush");
    values(&project, &[("SOPS_AGE_KEY_FILE", "b")])
        .fails()
        .says("it needs 2 key groups, and 1 opened");
}

#[test]
fn a_file_that_was_changed_or_is_not_for_age_is_refused() {
    let project = project();
    values(&project, &[]).fails().says("is not encrypted").never_says("hush");
    let recipient = new_key(&project, USUAL_KEYS);
    encrypt(&project, &format!("--age {recipient} secret.yaml"));
    let encrypted = project.read("secret.yaml");
    let without_port =
        encrypted.lines().filter(|line| !line.contains("port:")).collect::<Vec<_>>().join("\n");

    for (changed, complaint) in [
        (encrypted.replace("_unencrypted: 1", "_unencrypted: 2"), "its MAC is wrong"),
        (without_port, "its MAC is wrong"),
        (encrypted.replace("password:", "moved:"), "this value does not decrypt"),
        (encrypted.replace("    age:", "    pgp:"), "PGP keys are not supported"),
    ] {
        assert_ne!(changed, encrypted);
        project.write("secret.yaml", changed);
        values(&project, &[]).fails().says(complaint).never_says("hush");
    }
}
