//! Secrets reach the hosts, and nothing that is shown, recorded or bundled.

use std::fs;
use std::path::Path;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, Site, tool};

use crate::desk::{desk, refusal, spec};

const PASSWORD: &str = "hush-in-sops";
const TOKEN: &str = "hush-in-file";
/// `ops:` and the password, in base64. No search for the password finds it.
const LOGIN: &str = "b3BzOmh1c2gtaW4tc29wcw==";
const KEYS: &str = ".config/sops/age/keys.txt";

const CLUSTERFILE: &str = r#"
    environments:
      north: {values: [{region: eu}], secrets: [north.sops.yaml]}
    ---
    apiVersion: caulk/v1
    kind: Cluster
    spec:
      ssh: {pk: <key>}
      hosts: [{ips: ['<host1>'], roles: [master]}]
      env:
        - REGION={{ .Values.region }}
        - A={{ .Values.db.word }}
        - B={{ printf "ops:%s" .Values.db.word | b64enc }}
        - C=ref+file://token
        - D={{ .Values.db.pin }}
      image:
        - name: app:1
          cmds: ['./probe {{ .Values.db.word }}', 'echo "$A"; cp etc/db /srv/db']
      configs:
        - {path: etc/db, data: {host: db, word: {{ .Values.db.word }} }}"#;

fn in_folder(caulk: &Caulk, program: &str) -> Command {
    let mut command = Command::new(tool(&format!("sops/bin/{program}")));
    command.current_dir(caulk.home());
    command
}

/// Makes the operator an age key, and gives its public half.
fn new_key(caulk: &Caulk) -> String {
    let key = Outcome::of(&mut in_folder(caulk, "age-keygen")).succeeds().stdout;
    caulk.write(KEYS, &key);
    key.lines().find_map(|line| line.strip_prefix("# public key: ")).expect("a key").to_owned()
}

fn encrypt(caulk: &Caulk, recipient: &str, word: &str) {
    caulk.write("north.sops.yaml", format!("db: {{word: {word}, pin: 417}}"));
    let words = ["encrypt", "--in-place", "--age", recipient, "north.sops.yaml"];
    Outcome::of(in_folder(caulk, "sops").args(words)).succeeds();
}

fn site_with_secrets(hosts: usize) -> (Site, String) {
    let site = Site::start(hosts);
    site.image("app:1", "LABEL sealos.io.type=patch");
    let recipient = new_key(&site.caulk);
    encrypt(&site.caulk, &recipient, PASSWORD);
    site.caulk.write("token", TOKEN);
    site.write("site.gotmpl", CLUSTERFILE);
    (site, recipient)
}

#[track_caller]
fn discreet(outcome: Outcome) -> Outcome {
    outcome.succeeds().never_says("hush").never_says(LOGIN).never_says("D=417")
}

#[track_caller]
fn assert_holds_no_secret(file: &Path) {
    let text = String::from_utf8_lossy(&fs::read(file).expect("a stored file")).into_owned();
    assert!(!["hush", LOGIN, "D=417"].iter().any(|it| text.contains(it)), "{}", file.display());
}

#[track_caller]
fn assert_received(site: &Site, host: usize, password: &str) {
    let call = site[host].take_call();
    assert_eq!([call.var("A"), call.var("C"), call.var("D")], [password, TOKEN, "417"].map(Some));
    assert!(site[host].read("/srv/db").contains(password));
}

#[test]
fn they_reach_hosts_now_and_later_and_are_never_shown_or_recorded() {
    let (site, _) = site_with_secrets(2);
    let file = "-f site.gotmpl --environment north";
    discreet(site.run(&format!("config {file}"))).prints("REGION=eu").prints("A=ref+caulk://");
    discreet(site.run(&format!("config {file} --explain spec")));
    discreet(site.run(&format!("plan {file}")));
    discreet(site.run(&format!("plan -v {file}"))).prints("REGION=eu").prints("host: db");
    discreet(site.run(&format!("apply {file}"))).prints("********");
    assert_received(&site, 0, PASSWORD);
    site.run(&format!("plan --check {file}")).succeeds();

    for gone in [KEYS, "token"] {
        fs::remove_file(site.caulk.home().join(gone)).unwrap();
    }
    discreet(site.run("add --nodes <host2>"));
    assert_received(&site, 1, PASSWORD);
    discreet(site.run("run app:1"));
    assert_eq!(site[0].take_call().var("B"), Some(LOGIN));

    for look in ["config", "config -o json", "status -o json", "history -o json", "logs"] {
        discreet(site.run(look));
    }
    let folder = site.caulk.state().join("clusters/default");
    for stored in ["record.json", "runs/1.jsonl", "runs/2.jsonl", "runs/3.jsonl"] {
        assert_holds_no_secret(&folder.join(stored));
    }
    site.caulk.write("recorded", site.run("config").succeeds().stdout);
    site.run("plan --check -f recorded").succeeds();
    site.run("plan -f recorded --cluster other").fails().says("no stored secret");
}

#[test]
fn a_changed_secret_is_a_change_and_the_old_one_stays_hidden() {
    let (site, recipient) = site_with_secrets(1);
    let file = "-f site.gotmpl --environment north --force";
    discreet(site.run(&format!("apply {file}")));
    site[0].take_call();
    encrypt(&site.caulk, &recipient, "hush-anew");
    discreet(site.run(&format!("plan {file}"))).prints("changed");
    discreet(site.run(&format!("plan -v {file}"))).prints("changed");
    discreet(site.run(&format!("apply {file}")));
    assert_received(&site, 0, "hush-anew");

    // The old value is kept for a rollback, until three later states have replaced it.
    let path = site.caulk.state().join("clusters/default/credentials.yaml");
    let is_kept = || fs::read_to_string(&path).unwrap().contains(PASSWORD);
    for value in ["hush-third", "hush-fourth"] {
        assert!(is_kept());
        encrypt(&site.caulk, &recipient, value);
        discreet(site.run(&format!("apply {file}")));
    }
    assert!(!is_kept());
}

#[test]
fn a_bundle_holds_one_environment_with_its_secrets_encrypted() {
    let (site, recipient) = site_with_secrets(1);
    let create = "bundle create -f site.gotmpl --environment north -o site.tar";
    discreet(site.run(create)).says(&recipient).prints("secrets.age");
    let bundle = site.caulk.home().join("site.tar");
    Outcome::of(
        Command::new("tar")
            .arg("-xf")
            .arg(&bundle)
            .args(["Clusterfile", "inputs"])
            .current_dir(site.caulk.home()),
    )
    .succeeds();
    assert_holds_no_secret(&site.caulk.home().join("Clusterfile"));
    let input =
        fs::read_dir(site.caulk.home().join("inputs")).unwrap().next().unwrap().unwrap().path();
    assert_holds_no_secret(&input);
    Outcome::of(in_folder(&site.caulk, "age").args(["-d", "-i", KEYS]).arg(input)).prints(PASSWORD);

    let on_site = Caulk::new();
    let apply = |words: &str| on_site.run(&format!("apply --bundle {} {words}", bundle.display()));
    apply("").fails().says("no age key");
    on_site.write(KEYS, fs::read(site.caulk.home().join(KEYS)).unwrap());
    apply("--environment north").fails().says("when it was made");
    discreet(apply(""));
    assert_received(&site, 0, PASSWORD);
    assert_holds_no_secret(&on_site.state().join("clusters/default/record.json"));
}

#[test]
fn a_bundle_is_refused_if_nobody_could_read_its_secrets() {
    let caulk = desk(&[("Clusterfile", "<head>\nspec: {env: [A=ref+file://a]}"), ("a", TOKEN)]);
    caulk.run("bundle create -o site.tar").fails().says("--encrypt-to");
    caulk.run("bundle create -o site.tar --encrypt-to age1nope").fails().says("no age public key");
}

#[test]
fn a_secret_is_refused_where_it_would_be_shown() {
    let text = "<head>\nspec:\n  dataRoot: ref+file://a";
    refusal(&[("top", text), ("a", TOKEN)]).says("top:4").says("spec.dataRoot").never_says(TOKEN);
}

#[test]
fn where_a_secret_cannot_be_traced_all_that_a_template_wrote_is_concealed() {
    let text = r#"
        <head>
        spec:
          env:
            - A={{ exec "rev" (list) (fetchSecretValue "ref+file://a") | trim }}
            - B=typed"#;
    let spec = spec(&desk(&[("top.gotmpl", text), ("a", TOKEN)]), "top.gotmpl");
    assert_eq!(spec["env"], serde_json::json!(["A=ref+caulk://spec.env.A", "B=typed"]));
}

#[test]
fn a_source_is_read_once_for_all_the_keys_that_are_taken_from_it() {
    let numbers = || 0..1500;
    let env: String = numbers().map(|n| format!("  - K{n}=ref+exec://sh/list#/k{n}\n")).collect();
    let values: String = numbers().map(|n| format!("k{n}: hush-{n}\n")).collect();
    let (top, list) = (format!("<head>\nspec:\n  env:\n{env}"), "echo read >>reads; cat values");
    let caulk = desk(&[("top", &top), ("values", &values), ("list", list)]);
    assert_eq!(spec(&caulk, "top")["env"][1499], "K1499=ref+caulk://spec.env.K1499");
    assert_eq!(fs::read_to_string(caulk.home().join("reads")).unwrap(), "read\n");
}
