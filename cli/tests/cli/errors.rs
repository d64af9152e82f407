//! Errors as scripts get them.

use serde_json::{Value, json};

use crate::operator::Operator;

/// The objects on the stderr of a command that fails.
#[track_caller]
fn reported(operator: &Operator, line: &str) -> Vec<Value> {
    let outcome = operator.try_run(&line.split(' ').collect::<Vec<_>>());
    assert_eq!(outcome.code, Some(1), "{line}: {outcome:#?}");
    let objects = outcome.stderr.lines().filter(|line| line.starts_with('{'));
    objects.map(|line| serde_json::from_str(line).expect("JSON")).collect()
}

fn with_job() -> Operator {
    let operator = Operator::new();
    operator.write("job/Kubefile", "FROM scratch\nCMD [\"sleep ${PAUSE:-0}; exit ${STATUS:-0}\"]");
    operator.run(&["build", "-t", "job:1", "job"]);
    operator
}

#[test]
fn each_kind_of_error_has_its_code() {
    let operator = with_job();
    let file = |spec| format!("apiVersion: caulk/v1\nkind: Cluster\nspec: {spec}");
    operator.write("slip", file("{imag: []}"));
    operator.write("elsewhere", file("{hosts: [{ips: [192.0.2.1], roles: [master]}]}"));
    operator.write("home/clusters/broken/record.json", "{");
    operator.run(&["run", "job:1", "--cluster", "default"]);
    for (line, code) in [
        ("status --cluster absent", "clusterNotFound"),
        ("status --cluster broken", "recordUnreadable"),
        ("apply -f absent", "fileAccess"),
        ("apply -f slip", "invalidFile"),
        ("apply -f elsewhere", "wrongCluster"),
        ("apply --bundle slip", "invalidBundle"),
        ("inspect absent:1", "imageNotFound"),
        ("reset", "notConfirmed"),
        ("exec false", "commandFailed"),
        ("apply -e STATUS=3 --rollback-on-failure", "rolledBack"),
        ("run job:1 -e STATUS=3", "commandFailed"),
        ("run job:1 -e PAUSE=60 --timeout 1s", "timedOut"),
        ("history 99", "other"),
    ] {
        let objects = reported(&operator, &format!("--error-format json {line}"));
        let last = objects.iter().rfind(|object| object["level"] == "error");
        assert_eq!(last.map(|error| &error["code"]), Some(&json!(code)), "{line}: {objects:#?}");
    }
}

#[test]
fn json_output_brings_json_errors_with_their_place_and_no_secret() {
    let operator = Operator::new();
    let text = "apiVersion: caulk/v1\nkind: Cluster\nspec:\n  ssh: {prot: 22, passwd: hush}";
    operator.write("Clusterfile", text);
    let [error] = <[Value; 1]>::try_from(reported(&operator, "plan -o json")).expect("one error");
    assert_eq!([&error["file"], &error["line"]], [&json!("Clusterfile"), &json!(4)]);
    assert!(error["help"].to_string().contains("port") && !error.to_string().contains("hush"));
    assert!(reported(&operator, "plan -o json --error-format text").is_empty());
    assert!(reported(&operator, "plan").is_empty());
}

#[test]
fn an_update_that_was_rolled_back_is_not_said_to_resume() {
    let operator = with_job();
    operator.run(&["run", "job:1"]);
    let update = ["run", "job:1", "-e", "STATUS=3"];
    let undone = operator.try_run(&[&update[..], &["--rollback-on-failure"]].concat()).stderr;
    assert!(undone.contains("was rolled back") && !undone.contains("resumes"), "{undone}");
    assert!(operator.try_run(&update).stderr.contains("the same command resumes here"));
}
