//! Releases from their first `apply` to `destroy`.

use caulk_e2e::{Helm, Outcome};

use crate::project::Project;

const SHOP: &str = "
releases:
- {name: web, chart: ./app, needs: [api], values: [{data: {colour: red}}]}
- {name: db, chart: ./app}
- {name: api, chart: ./app, needs: [db]}
";

fn life(helm: Helm, namespace: &str) {
    let project = Project::in_cluster(helm, namespace, SHOP);

    project
        .helmfile("apply --detailed-exitcode")
        .exits(2)
        .prints("web, ConfigMap (v1) has been added");
    assert_eq!(project.take_changes(), ["+db", "+api", "+web"]);
    assert_eq!(project.field("configmap/web", ".data.colour"), "red");

    project.helmfile("apply --detailed-exitcode").succeeds().says("No affected releases");
    assert!(project.take_changes().is_empty());

    project.edit("red", "blue");
    let diff = project.helmfile("diff --detailed-exitcode -l name=web").exits(2);
    diff.prints("-   colour: \"red\"\n+   colour: \"blue\"\n");
    assert_eq!(project.field("configmap/web", ".data.colour"), "red");
    project.helmfile("apply").succeeds();
    assert_eq!(project.take_changes(), ["+web"]);
    assert_eq!(project.field("configmap/web", ".data.colour"), "blue");

    project.helmfile("status -l name=web").succeeds().prints("REVISION: 2");
    project.helmfile("test -l name=web").succeeds().prints("TEST SUITE: None");
    project.helmfile("destroy").succeeds().says("DELETED RELEASES");
    assert_eq!(project.take_changes(), ["-web", "-api", "-db"]);
    assert_eq!(project.field("configmap/db", ".kind"), "");
}

#[test]
fn releases_go_in_by_their_needs_and_out_in_reverse_with_helm_3() {
    life(Helm::V3, "life-3");
}

#[test]
fn releases_go_in_by_their_needs_and_out_in_reverse_with_helm_4() {
    life(Helm::V4, "life-4");
}

#[test]
fn a_release_that_is_not_to_be_installed_is_removed_first() {
    let project = Project::in_cluster(Helm::V4, "unwanted", SHOP);
    project.helmfile("sync -l name=api --include-needs").succeeds();
    assert_eq!(project.take_changes(), ["+db", "+api"]);

    project.edit("needs: [db]", "installed: false");
    project.helmfile("sync --enforce-needs-are-installed").fails().says("web needs unwanted/api");
    project.helmfile("diff --detailed-exitcode -l name=api").exits(2).says("api (./app) DELETED");
    project.helmfile("apply").succeeds();
    assert_eq!(project.take_changes(), ["-api", "+web"]);
}

#[test]
fn nothing_is_begun_that_needs_a_failed_release_and_the_failure_is_retried() {
    let project = Project::in_cluster(Helm::V4, "failing", SHOP);
    project.write("app/templates/bad.yaml", "{{ if eq .Release.Name `api` }}\n{apiVersion: v1, kind: Service, metadata: {name: bad}}\n{{ end }}");

    let sync = project.helmfile("sync").fails().says("release failing/api").says("FAILED RELEASES");
    sync.says("helmfile.yaml:5");
    assert_eq!(project.take_changes(), ["+db", "+api"]);

    project.helmfile("diff --detailed-exitcode -l name=api").exits(2).says("is failed");
}

#[test]
fn releases_that_need_nothing_of_each_other_run_at_once() {
    // Each waits until the other has begun.
    let release = |own: &str, other: &str| {
        let wait =
            format!("touch {own}; timeout 60 sh -c 'until test -e {other}; do sleep 0.1; done'");
        format!(
            "- {{name: {own}, chart: ./app, hooks: [{{events: [presync], command: sh, args: [-c, \"{wait}\"]}}]}}\n"
        )
    };
    let helmfile = format!("releases:\n{}{}", release("left", "right"), release("right", "left"));
    Project::in_cluster(Helm::V4, "together", &helmfile).helmfile("sync").succeeds();
}

#[test]
fn an_interactive_run_changes_nothing_without_a_yes() {
    let project = Project::in_cluster(Helm::V4, "asking", SHOP);
    let answer = |text: &[u8]| {
        Outcome::with_input(&mut project.helmfile_command("apply -i -l name=db"), text)
    };

    answer(b"n\n").succeeds().says("db (./app) UPDATED");
    assert!(project.take_changes().is_empty());
    answer(b"y\n").succeeds();
    assert_eq!(project.take_changes(), ["+db"]);
}

#[test]
fn what_cannot_be_done_is_refused_before_any_release_changes() {
    let project = Project::new(Helm::V4, SHOP);
    project.helmfile("sync -l name=web --skip-needs=false").fails().says("--include-needs");
    project.helmfile("sync -l name=none").exits(3);
    project.helmfile("sync --track-mode kubedog").fails().says("`kubedog` is not supported");
    project.helmfile("sync -b no-such-helm").fails().says("no-such-helm is not in PATH");
    project.edit("name: db,", "name: db, needs: [web],");
    project.helmfile("sync").fails().says("web -> api -> db -> web").says("helmfile.yaml:3");
    assert!(project.take_changes().is_empty());
}

#[test]
fn a_release_whose_update_is_forbidden_is_reinstalled_if_it_says_so() {
    let project =
        Project::in_cluster(Helm::V4, "reinstall", "releases: [{name: db, chart: ./app}]");
    project.write(
        "app/templates/set.yaml",
        "apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: {{ .Values.service }}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
",
    );
    project.helmfile("sync --set service=one").succeeds();
    project.edit("name: db", "name: db, updateStrategy: reinstallIfForbidden");

    project.helmfile("apply --set service=two").succeeds();
    assert_eq!(project.take_changes(), ["+db", "+db", "-db", "+db"]);
    assert_eq!(project.field("statefulset/db", ".spec.serviceName"), "two");
}

#[test]
fn an_interrupted_run_begins_nothing_more_and_leaves_no_values_behind() {
    let hook = "hooks: [{events: [postsync], command: sh, args: [-c, 'kill $PPID']}]";
    let project = Project::in_cluster(Helm::V4, "interrupted", SHOP);
    project.edit("name: db,", &format!("name: db, values: [{{a: 1}}], {hook},"));

    let mut sync = project.helmfile_command("sync");
    Outcome::of(sync.env("HELMFILE_TEMPDIR", "passing")).exits(130).says("interrupted");
    assert_eq!(project.take_changes(), ["+db"]);
    assert_eq!(project.home().join("passing").read_dir().unwrap().count(), 0);
}
