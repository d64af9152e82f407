//! A command's output shows no secret: not as it runs, and not later to any operator.

use std::fs;

use caulk_e2e::{Caulk, Site};

const ECHO: &str = r#"CMD ["echo \"using $T\"; echo \"$T\" | base64 >&2; ./probe wait"]"#;
const WITHHELD: &str = "may hold a secret that this machine does not know";

fn site() -> Site {
    let site = Site::start(1);
    site.image("app:1", ECHO);
    site.clusterfile("image: ['app:1']\nenv: [T=ref+file://token]");
    site.caulk.write("token", "hush-1");
    site
}

fn other_operator(site: &Site) -> Caulk {
    let other = Caulk::new();
    other.run(&site.fill("adopt --masters <host1> -i <key>")).succeeds();
    other
}

#[track_caller]
fn assert_masked(operator: &Caulk, words: &str) {
    let hush_in_base64 = "aHVzaC";
    let outcome = operator.run(words).succeeds().prints("using ********");
    outcome.never_says("hush").never_says(hush_in_base64);
}

#[track_caller]
fn assert_withheld(operator: &Caulk, words: &str) {
    operator.run(words).succeeds().says(WITHHELD).never_says("hush");
}

#[track_caller]
fn assert_no_job_holds_a_secret(site: &Site) {
    assert_eq!(site[0].try_sh("grep -rl -e hush -e aHVzaC /var/lib/caulk/jobs").stdout, "");
}

#[test]
fn neither_a_rotated_secret_nor_a_value_for_one_run_is_shown_or_kept() {
    let site = site();
    assert_masked(&site.caulk, "apply");
    site.caulk.write("token", "hush-2");
    site[0].fail("wait");
    site.run("apply").fails().never_says("hush");
    site[0].release("wait");
    site.run("run app:1 --once T=hush-once").succeeds();

    assert_no_job_holds_a_secret(&site);
    for operator in [&site.caulk, &other_operator(&site)] {
        (1..=3).for_each(|run| assert_masked(operator, &format!("logs {run}")));
    }
}

#[test]
fn output_that_held_no_secret_is_shown_to_any_operator() {
    let site = site();
    site.image("app:1", r#"CMD ["echo all is well"]"#);
    site.run("apply").succeeds();
    other_operator(&site).run("logs").succeeds().prints("all is well").never_says(WITHHELD);
}

#[test]
fn the_output_of_a_killed_operators_line_waits_for_one_who_knows_its_secrets() {
    let site = site();
    site[0].hold("wait");
    site.spawn("apply").wait_until("the line runs", || site[0].is_holding("wait")).kill();
    assert_masked(&site.caulk, "logs 1");
    site[0].release("wait");
    site[0].sh("touch -d '-5 min' /var/lib/caulk/lease/renewed");
    assert_withheld(&other_operator(&site), "logs 1");

    site.run("apply").succeeds().never_says("hush");
    assert_no_job_holds_a_secret(&site);
    assert_masked(&other_operator(&site), "logs 1");
}

#[test]
fn a_killed_runs_value_for_one_run_is_not_shown_to_its_own_operator_either() {
    let site = Site::start(1);
    site.image("app:1", ECHO);
    site[0].hold("wait");
    let running = site.spawn("run app:1 --once T=hush-once <hosts>");
    running.wait_until("the line runs", || site[0].is_holding("wait")).kill();
    assert_withheld(&site.caulk, "logs");
    site[0].release("wait");
}

/// Makes run 1 what the first release left: the raw output, and no word of secrets in the journal.
fn age_first_run(site: &Site) {
    let path = site.caulk.state().join("clusters/default/runs/1.jsonl");
    let mut journal = String::new();
    for line in fs::read_to_string(&path).expect("a journal").lines() {
        let mut entry: serde_json::Value = serde_json::from_str(line).expect("a line of JSON");
        let event = entry.get_mut("event").and_then(|event| event.as_object_mut());
        event.and_then(|event| event.remove("secrets"));
        if entry["event"]["type"] != "outputChecked" {
            journal += &format!("{entry}\n");
        }
    }
    fs::write(path, journal).expect("room for the journal");
    site[0].sh("for job in /var/lib/caulk/jobs/*/1-*; do echo using hush-1 >$job/output; done");
}

#[test]
fn what_the_first_release_kept_is_shown_only_while_its_secrets_are_known() {
    let site = site();
    site.run("apply").succeeds();
    age_first_run(&site);
    assert_masked(&site.caulk, "logs 1");
    site.caulk.write("token", "hush-2");
    site.run("apply").succeeds();
    assert_withheld(&site.caulk, "logs 1");
}

#[test]
fn keys_and_typed_passwords_are_hidden_in_any_output() {
    let site = Site::start(1);
    let key = "-----BEGIN PRIVATE KEY-----\nhushMC4CAQAwBQYDK2Vw\n-----END PRIVATE KEY-----\n";
    let command = r#"CMD ["echo using $DB_PASSWORD db://me:hush-2@db; cp key /srv; cat key"]"#;
    site.image_with("app:1", &format!("COPY key key\n{command}"), &[("key", key)]);
    assert_masked(&site.caulk, &site.fill("run app:1 -e DB_PASSWORD=hush-1 <hosts>"));
    assert_masked(&site.caulk, "logs");
    site.run("exec -- cat /srv/key").succeeds().prints("********").never_says("hush");
}
