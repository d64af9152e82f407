//! helm is told what the real helmfile tells it. A stand-in for helm notes each call.

use std::collections::BTreeSet;
use std::process::Command;

use caulk_e2e::{Helm, Outcome};

use crate::project::Project;

/// It notes a values file by its content, since each tool names its own.
const RECORDER: &str = r#"#!/bin/sh
case " $* " in
*" version "*) echo "$VERSION"; exit ;;
*" list "*) printf 'NAME\nthere\n'; exit ;;
*" show "*) exit ;;
esac
line=
for word; do
    case $word in /*) word=$(tr -d ' \n' <"$word") ;; esac
    line="$line $word"
done
echo "$line" >>"$HOME/calls"
echo "helm has answered"
"#;

const HELMFILE: &str = "
environments: {default: {}, far: {kubeContext: far}}
---
kubeVersion: 1.30.0
apiVersions: [a/v1]
helmDefaults:
  kubeContext: usual
  args: [--qps=3]
  syncArgs: ['--no-hooks']
  timeout: 70
  wait: true
  atomic: true
  historyMax: 4
  cascade: orphan
  deleteWait: true
  deleteTimeout: 9
  postRenderer: ./tidy.sh
  postRendererArgs: [-a]
repositories:
- {name: shop, url: 'http://127.0.0.1:9', username: me, password: hush, caFile: ca.crt, passCredentials: true, verify: true, keyring: ring}
- {name: store, url: '127.0.0.1:9/charts', oci: true, username: me, password: hush, skipTLSVerify: true}
releases:
- {name: usual, chart: shop/app, needs: [own/all/all], labels: {a: b}}
- name: all
  namespace: all
  kubeContext: own
  chart: ./app
  version: 1.2.3
  devel: true
  wait: false
  waitForJobs: true
  timeout: 5
  force: true
  atomic: false
  cleanupOnFail: true
  createNamespace: false
  historyMax: 0
  reuseValues: true
  enableDNS: true
  description: every setting
  disableOpenAPIValidation: true
  skipSchemaValidation: true
  takeOwnership: true
  syncReleaseLabels: true
  labels: {tier: back}
  kubeVersion: 1.31.0
  apiVersions: [b/v1, c/v1]
  postRenderer: other
  postRendererArgs: [b]
  cascade: foreground
  deleteWait: false
  values: [{a: 1}, values.yaml]
  set: [{name: b, value: 'x,y'}, {name: c, values: [1, 2]}]
  setString: [{name: d, value: 1}]
- {name: gone, chart: ./app, installed: false}
";

const COMMANDS: [&str; 9] = [
    "template",
    "template --skip-deps --include-crds --skip-tests --no-hooks --kube-version 1.29.0 --show-only a --set e=1 --values values.yaml --args --devel",
    "lint -l name=all --skip-deps",
    "sync --skip-deps",
    "sync --skip-deps --wait --timeout 8 --reset-values --skip-crds --hide-notes --description d --sync-args --dependency-update --track-mode helm-legacy",
    "destroy --skip-deps",
    "status",
    "template --skip-deps --environment far --chart shop/other",
    "test --skip-deps --logs",
];

/// Each call as its words and its set of flags, since the order of different flags means nothing.
fn take_calls(project: &Project) -> Vec<(String, BTreeSet<String>)> {
    let call = |line: &str| {
        // helmfile repeats the default context before the command, where a later one overrules it.
        let line = line.trim_start();
        let line = line
            .strip_prefix("--kube-context ")
            .and_then(|it| it.split_once(' '))
            .map_or(line, |(_, rest)| rest);
        let line = line.replacen("delete ", "uninstall ", 1).replacen(" --install", "", 1);
        let mut parts = line.split(" --").map(str::to_owned);
        (parts.next().unwrap_or_default(), parts.collect::<BTreeSet<_>>())
    };
    let mut calls: Vec<_> = project.take("calls").lines().map(call).collect();
    // caulk asks for no dependencies that a chart lacks, and gives global flags to every command.
    calls.retain(|(words, _)| !words.starts_with("dependency"));
    calls
        .iter_mut()
        .filter(|(words, _)| words.starts_with("re"))
        .for_each(|(_, flags)| _ = flags.remove("qps=3"));
    calls
}

fn recorded(helmfile: &str) -> Project {
    let project = Project::new(Helm::V4, helmfile);
    project.write("bin/helm", RECORDER);
    project
}

/// caulk and helmfile, each about to work on one release at a time.
fn both(project: &Project, version: &str, command: &str) -> [Command; 2] {
    let words = format!("{command} --concurrency 1");
    let mut both =
        [project.helmfile_command(&words), project.other_command("helmfile/bin/helmfile", &words)];
    both.iter_mut().for_each(|program| _ = program.env("VERSION", version));
    both
}

fn compare(version: &str, commands: &[&str]) {
    let project = recorded(HELMFILE);
    project.write("values.yaml", "z: 26\n");
    for command in commands {
        let [ours, theirs] = both(&project, version, command).map(|mut program| {
            Outcome::of(&mut program).succeeds();
            let mut calls = take_calls(&project);
            // helmfile tests in the order of the file.
            calls.sort_by_key(|(words, _)| words.starts_with("test").then(|| words.clone()));
            calls
        });
        assert!(!ours.is_empty());
        assert_eq!(ours, theirs, "{command}");
    }
}

#[test]
fn helm_4_gets_helmfiles_arguments() {
    compare("v4.2.0", &COMMANDS);
}

#[test]
fn helm_3_gets_helmfiles_arguments() {
    compare("v3.19.0", &COMMANDS[3..5]);
}

/// helmfile does so from 1.7 on.
#[test]
fn skipping_repositories_still_logs_in_to_a_registry_that_is_pulled_from() {
    let project = recorded(HELMFILE);
    let [mut ours, _] = both(&project, "v4.2.0", "template --skip-deps --chart store/app");
    // The stand-in unpacks no chart.
    Outcome::of(&mut ours).fails();
    let calls: Vec<_> = take_calls(&project).into_iter().map(|(words, _)| words).collect();
    assert_eq!(calls[..2], ["registry login 127.0.0.1:9", "pull oci://127.0.0.1:9/charts/app"]);
}

#[test]
fn removal_takes_files_and_needs_in_reverse() {
    let release =
        |name: &str, needs: &str| format!("{{name: {name}, chart: x/a, needs: [{needs}]}}");
    let (web, db) = (release("web", "db"), release("db", ""));
    let project = recorded(&format!("helmfiles: [a.yaml, more/*.yaml]\nreleases: [{web}, {db}]"));
    for (file, name) in [("a.yaml", "a"), ("more/1.yaml", "b"), ("more/2.yaml", "c")] {
        project.write(file, format!("releases: [{}]", release(name, "")));
    }
    for mut program in both(&project, "v4.2.0", "destroy --skip-deps") {
        Outcome::of(&mut program).succeeds();
        let calls: Vec<_> = take_calls(&project).into_iter().map(|(words, _)| words).collect();
        assert_eq!(calls, ["web", "db", "c", "b", "a"].map(|name| format!("uninstall {name}")));
    }
}

#[test]
fn live_output_goes_to_standard_output() {
    let project = recorded("releases: [{name: web, chart: x/a}]");
    for (command, is_live) in [("sync", false), ("sync --enable-live-output", true)] {
        for mut program in both(&project, "v4.2.0", command) {
            let outcome = Outcome::of(&mut program).succeeds();
            assert_eq!(outcome.stdout.contains("helm has answered"), is_live, "{outcome}");
        }
    }
}
