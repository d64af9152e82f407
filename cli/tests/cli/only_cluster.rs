//! Where one cluster is recorded, commands take it, unless that could hit the wrong one.

use crate::operator::Operator;

/// With `job:1` on the cluster `edge`, which is this machine.
fn site() -> Operator {
    let operator = Operator::new();
    operator.write("job/Kubefile", "FROM scratch\nCMD [\"echo ran-$V\"]");
    operator.run(&["build", "-t", "job:1", "job"]);
    operator.run(&["run", "job:1", "--cluster", "edge", "-e", "V=1"]);
    operator
}

#[test]
fn commands_take_the_only_cluster_and_say_so() {
    let operator = site();
    for (command, printed) in [
        (&["plan"][..], "Nothing to do"),
        (&["apply", "-e", "V=2"], "ran-2"),
        (&["exec", "echo reached"], "reached"),
        (&["rollback", "--dry-run"], "V: 2 -> 1"),
    ] {
        let outcome = operator.try_run(command);
        let is_said = outcome.stderr.contains("Using the cluster edge");
        assert!(is_said && outcome.stdout.contains(printed), "{command:?}: {outcome:#?}");
    }
    operator.run(&["run", "job:1", "--cluster", "other"]);
    assert!(operator.try_run(&["plan"]).stderr.contains("no cluster named default"));
}

#[test]
fn a_teardown_that_is_given_twice_does_not_take_the_next_cluster() {
    let operator = site();
    operator.run(&["run", "job:1"]);
    operator.run(&["reset", "--force"]);
    let record = operator.read("home/clusters/edge/record.json");
    for command in [
        "reset --force",
        "reset --yes",
        "delete --all --force",
        "delete --nodes 192.0.2.1 --yes",
        "uninstall job --force",
        "rollback --yes",
        "apply --force",
    ] {
        let outcome = operator.try_run(&command.split(' ').collect::<Vec<_>>());
        let is_refused = outcome.code == Some(1) && outcome.stderr.contains("give --cluster edge");
        assert!(is_refused, "{command}: {outcome:#?}");
        assert_eq!(operator.read("home/clusters/edge/record.json"), record);
    }

    let mut terminal = operator.at_terminal("reset");
    assert!(terminal.wait_for("[y/N]").starts_with("Using the cluster edge"));
    terminal.type_in("y\n");
    terminal.exits(0);
    assert!(!operator.path("home/clusters/edge/record.json").exists());
}

#[test]
fn what_made_the_cluster_default_still_makes_it() {
    for command in [&["run", "job:1"][..], &["apply", "-f", "unnamed"]] {
        let operator = site();
        operator.write("unnamed", "{apiVersion: caulk/v1, kind: Cluster, spec: {image: [job:1]}}");
        assert_eq!(operator.run(command), "[local] ran-\n");
        assert!(operator.path("home/clusters/default/record.json").exists());
    }
}
