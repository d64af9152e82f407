//! The plan that a person reads.

use crate::operator::Operator;

fn build(operator: &Operator, name: &str, page: &str) {
    let kubefile = "FROM scratch\nAPP web local://web\nAPPCMDS web [\"true\"]";
    operator.write("shop/Kubefile", kubefile);
    operator.write("shop/web/values.yaml.tmpl", "name: web\nregion: {{ .REGION }}\n");
    operator.write("shop/web/page", page);
    operator.run(&["build", "-t", name, "shop"]);
}

fn site() -> Operator {
    let operator = Operator::new();
    build(&operator, "shop:1", "");
    let kubefile = "FROM scratch\nLABEL sealos.io.type=patch\nCMD [\"echo tuned\"]";
    operator.write("tuning/Kubefile", kubefile);
    operator.run(&["build", "-t", "tuning:1", "tuning"]);
    operator
}

fn clusterfile(operator: &Operator, spec: &str) {
    let head = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: edge}";
    operator.write("Clusterfile", format!("{head}\nspec: {{{spec}}}"));
}

#[track_caller]
fn assert_plan(operator: &Operator, expected: &str) {
    let plan = operator.run(&["plan", "--offline"]);
    assert_eq!(plan.trim_end(), expected.trim(), "\n{plan}");
}

#[test]
fn a_new_cluster_of_many_hosts_fits_on_a_screen() {
    let operator = site();
    let hosts = "{ips: [192.0.2.1], roles: [master]}, {ips: [192.0.2.2-100], roles: [node]}";
    clusterfile(
        &operator,
        &format!("hosts: [{hosts}], env: [REGION=eu], image: [tuning:1, shop:1]"),
    );
    assert_plan(
        &operator,
        "
New cluster edge
  + host 192.0.2.1: master
  + hosts 192.0.2.2, 192.0.2.3 and 97 more: node
  + image tuning:1
  + image shop:1

     STEP               WHY  WHERE
  1. join cluster edge  new  all 100 hosts
  2. copy tuning:1      new  all 100 hosts
  3. run tuning:1       new  all 100 hosts
       $ echo tuned
  4. copy shop:1        new  192.0.2.1
  5. launch web         new  192.0.2.1

Plan: 5 steps on 100 hosts (5 new).
Give -v to see every command, file and variable.",
    );
    assert!(operator.run(&["plan", "--offline", "-v"]).contains("     env REGION=eu\n"));
}

#[test]
fn an_update_shows_what_was_changed_and_what_goes() {
    let operator = site();
    clusterfile(&operator, "env: [REGION=eu, OLD=1, KEPT=1], image: [tuning:1, shop:1]");
    operator.run(&["apply"]);
    assert_plan(&operator, "Nothing to do.");
    let apps = "[{appName: web, launch: {cmds: [echo up]}}]";
    clusterfile(&operator, &format!("env: [REGION=us, KEPT=1], image: [shop:1], apps: {apps}"));
    assert_plan(
        &operator,
        "
Cluster edge
  - image tuning:1
  + app web: launch.cmds: echo up
  ~ env REGION: eu -> us
  - env OLD

     STEP             WHY      WHERE
  1. remove tuning:1  removed  local
  2. copy shop:1      changed  local
  3. launch web       changed  local
       file values.yaml
          name: web
         -region: eu
         +region: us

This removes: image tuning:1

Plan: 3 steps on 1 host (1 removed, 2 changed), and 1 removal.
Give -v to see every command, file and variable.",
    );
}

#[test]
fn a_long_diff_is_cut_short_and_says_so() {
    let operator = site();
    clusterfile(&operator, "env: [REGION=eu], image: [shop:1]");
    operator.run(&["apply"]);
    build(&operator, "shop:1", &"a line\n".repeat(500));
    let plan = operator.run(&["plan"]);
    assert!(
        plan.contains("~ image shop:1, rebuilt: ") && plan.contains("(480 more lines)"),
        "{plan}"
    );
    assert_eq!(operator.run(&["plan", "-v"]).matches("+a line").count(), 500);
}

#[test]
fn a_changed_secret_is_named_and_neither_value_is_shown() {
    let operator = site();
    let spec = |word: &str, last: &str| {
        operator.write("secret", format!("hush-file-{word}"));
        let env = format!("REGION=eu, DB_PASSWORD=hush-{word}, A=ref+file://secret, B={last}");
        let file =
            format!("{{filePath: a.yaml, preProcessor: toSecret, values: 'a: hush-a{word}'}}");
        let launch = format!("{{cmds: ['true --token hush-flag-{word}']}}");
        let apps = format!("[{{appName: web, appFiles: [{file}], launch: {launch}}}]");
        clusterfile(&operator, &format!("env: [{env}], image: [shop:1], apps: {apps}"));
    };
    operator.write("other", "hush-other");
    spec("one", "ref+file://other");
    operator.run(&["apply"]);
    spec("two", "plain");
    let plan = operator.run(&["plan"]);
    for change in [
        "~ app web: appFiles\n",
        "~ app web: launch.cmds: ********\n",
        "~ env DB_PASSWORD: ********\n",
        "~ env A: ********\n",
        "~ env B: plain\n",
    ] {
        assert!(plan.contains(change), "{change} is not in {plan}");
    }
    assert!(!plan.contains("hush"), "{plan}");
}

#[test]
fn a_dry_run_of_any_command_prints_its_plan_and_changes_nothing() {
    let operator = site();
    build(&operator, "shop:2", "new");
    clusterfile(&operator, "env: [REGION=eu], image: [shop:1]");
    assert!(operator.run(&["apply", "--dry-run"]).contains("launch web"));
    assert!(!operator.path("home/clusters/edge").exists());
    operator.run(&["apply"]);
    let record = operator.read("home/clusters/edge/record.json");
    for (command, words) in [
        ("run tuning:1 -c edge", "$ echo tuned"),
        ("upgrade shop:2", "~ image shop:1 -> shop:2"),
        ("apply -e REGION=us", "+region: us"),
        ("upgrade -f Clusterfile -e REGION=us", "+region: us"),
        ("uninstall shop --yes", "This removes: app web"),
        ("reset --force", "This removes: app web"),
        ("delete --all", "This removes: app web"),
    ] {
        let arguments: Vec<&str> = command.split(' ').chain(["--dry-run"]).collect();
        let plan = operator.run(&arguments);
        assert!(plan.contains(words), "{command}: {plan}");
        assert_eq!(operator.read("home/clusters/edge/record.json"), record, "{command}");
    }
}
