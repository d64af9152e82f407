//! What the first release stored opens whole, and plans to nothing new.
//!
//! `first-release/README.md` describes the files. Plain hosts stand in for the nodes: they have the
//! nodes' data roots, and no Kubernetes.

use std::fs;
use std::path::Path;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, Site, repo_file};
use serde_json::Value;

const FILES: &str = "e2e/tests/cluster/first-release";
const NODES: [(&str, &str); 2] = [("master", "198.51.100.11"), ("worker", "198.51.100.12")];

/// Gives the operator the files that they had, and with `has_record` their `CAULK_HOME` too.
fn unpack_operator(caulk: &Caulk, has_record: bool) {
    let mut tar = Command::new("tar");
    tar.arg("-xzf").arg(repo_file(&format!("{FILES}/operator.tar.gz")));
    Outcome::of(tar.args(["--no-same-owner", "-C"]).arg(caulk.home())).succeeds();
    // With a Clusterfile in the working folder, `apply` would not go by the record alone.
    fs::rename(caulk.home().join("Clusterfile"), caulk.home().join("site.yaml"))
        .expect("a Clusterfile");
    if has_record {
        fs::rename(caulk.home().join("caulk"), caulk.state()).expect("a record");
    }
}

/// The recorded addresses are part of what was installed, so SSH is told where those hosts now are.
fn reach_nodes(site: &Site, caulk: &Caulk) {
    let entry = |((_, address), host)| format!("Host {address}\n  HostName {host}\n");
    caulk.write(".ssh/config", NODES.into_iter().zip(site.iter()).map(entry).collect::<String>());
    caulk.write(".ssh/site", fs::read(site.hosts.key()).expect("the key"));
}

fn north() -> Site {
    let site = Site::start(2);
    for ((name, _), host) in NODES.into_iter().zip(site.iter()) {
        let archive = fs::read(repo_file(&format!("{FILES}/{name}.tar.gz"))).expect("an archive");
        host.write("/tmp/node.tar.gz", archive);
        host.sh("tar -xzpf /tmp/node.tar.gz -C /");
    }
    unpack_operator(&site.caulk, true);
    reach_nodes(&site, &site.caulk);
    site
}

/// Later releases may add fields, and must keep the rest.
fn holds(printed: &Value, stored: &Value) -> bool {
    match (printed, stored) {
        (Value::Object(printed), Value::Object(stored)) => {
            stored.iter().all(|(key, value)| printed.get(key).is_some_and(|own| holds(own, value)))
        }
        (Value::Array(printed), Value::Array(stored)) => {
            printed.len() == stored.len() && printed.iter().zip(stored).all(|(a, b)| holds(a, b))
        }
        _ => printed == stored,
    }
}

#[track_caller]
fn prints_as_then(caulk: &Caulk, command: &mut Command, name: &str) {
    let printed = Outcome::of(command.args(["--cluster", "north", "-o", "json"])).succeeds();
    let stored =
        fs::read(caulk.home().join(Path::new("printed").join(name))).expect("what was printed");
    assert!(holds(&printed.json(), &serde_json::from_slice(&stored).expect("JSON")), "{printed}");
}

/// The stand-ins have no API server, so the apps' objects are all that a check cannot look at.
/// `kubernetes::previous_release` looks at those on a real cluster.
#[track_caller]
fn finds_nothing_to_do(check: Outcome) {
    let unknown = "the objects of plain, built, the objects of chart";
    check
        .exits(1)
        .prints(&format!("Nothing to do by the record. The state of {unknown} is unknown."));
}

#[test]
fn the_record_opens_whole_and_plans_only_the_lines_that_were_left() {
    let caulk = Caulk::new();
    unpack_operator(&caulk, true);
    for (words, name) in [
        ("config --show-passwords", "config.json"),
        ("history", "history.json"),
        ("status --offline", "status.json"),
        ("plan --offline", "plan.json"),
    ] {
        prints_as_then(&caulk, &mut caulk.command(words), name);
    }

    let mut from_file = caulk.command("plan --offline --check -f site.yaml");
    Outcome::of(from_file.env("SHOP_TOKEN", "a-made-up-token")).succeeds().prints("Nothing to do");
}

#[test]
fn the_unfinished_run_is_finished_and_nothing_else_is_touched() {
    let site = north();
    prints_as_then(&site.caulk, &mut site.caulk.command("plan"), "plan.json");
    site.run("logs 2").succeeds().prints("node/host2 condition met");

    // The lease is held by the operator of that time, who was heard from at a fixed moment.
    site.run("apply --cluster north --take-over").succeeds().says("[1/1] run tool:1");
    assert_eq!(site[0].read("/srv/tool"), "one\ntwo\nthree north\n");
    finds_nothing_to_do(site.run("plan --check --cluster north"));
    assert_eq!(site[0].sh("find /var/lib/caulk/jobs -name script"), "");
}

#[test]
fn a_node_that_is_back_before_the_upgrade_is_upgraded_again() {
    let site = north();
    let record = fs::read(site.caulk.state().join("clusters/north/record.json")).unwrap();
    let runs = serde_json::from_slice::<Value>(&record).unwrap()["content"]["runs"].take();
    // Of a snapshot from the first run, only the run that the host remembers is needed here.
    site[1].sh(&format!("cd /var/lib/caulk/lease; mv run.* run.{}", runs[0].as_str().unwrap()));

    let plan = site.run("plan --cluster north").succeeds();
    plan.prints("198.51.100.12 has lost the latest").prints("bring host2 to kubernetes:small");
}

#[test]
fn the_masters_copy_is_adopted_with_the_unfinished_run() {
    let (site, other) = (north(), Caulk::new());
    unpack_operator(&other, false);
    reach_nodes(&site, &other);
    other.run("adopt --masters 198.51.100.11 -i .ssh/site --take-over").succeeds();

    let status = |caulk: &Caulk| caulk.run("status --offline -o json").succeeds().json();
    assert_eq!(status(&other), status(&site.caulk));
    // A master gets an image when the run that installs it has ended.
    site.run(&format!("save tool:1 -o {}/tool.tar", other.home().display())).succeeds();
    other.run("load -i tool.tar").succeeds();
    let mut from_file = other.command("plan --check -f site.yaml");
    finds_nothing_to_do(Outcome::of(from_file.env("SHOP_TOKEN", "a-made-up-token")));
}

#[test]
fn the_backup_is_found_whole_and_of_this_cluster() {
    let site = north();
    // It stands in for a systemd whose kubelet runs.
    site[0].write("/usr/local/bin/systemctl", "#!/bin/sh\necho active\n");
    site[0].sh("chmod +x /usr/local/bin/systemctl");
    let asked = site.run("restore backup.tar --cluster north").fails();
    let asked = asked.says("198.51.100.11").says("needs a yes");
    let warnings = asked.stderr.lines().filter(|line| line.starts_with("warning"));
    assert_eq!(
        warnings.filter(|line| !line.contains("taking over from ops@laptop")).count(),
        0,
        "{asked}"
    );
}

#[test]
fn the_signed_bundle_is_trusted_and_plans_to_nothing() {
    let caulk = Caulk::new();
    unpack_operator(&caulk, true);
    caulk.run("bundle verify --key release.pub bundle.tar").succeeds();
    let mut plan = caulk.command("plan --offline --check --bundle bundle.tar --key release.pub");
    Outcome::of(plan.env("SOPS_AGE_KEY_FILE", "age.key")).succeeds().prints("Nothing to do");
}
