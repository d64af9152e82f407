//! What helmfile has gained after the release that these tests run, up to 1.7, with the real helm.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use caulk_e2e::{Helm, WebServer, reply};

use crate::project::Project;

const RELEASES: &str = "
helmDefaults: {rollbackOnFailure: true}
releases: [{name: web, chart: ./app, set: [{name: data.list, values: [a, {b: 1}]}]}]
";

#[test]
fn each_helm_gets_the_newer_settings_in_its_own_words() {
    let project = Project::in_cluster(Helm::V4, "newer-four", RELEASES);
    project.helmfile("apply --server-side false --helm-stuck-grace 9").succeeds();
    let calls = project.take("calls");
    assert_eq!(calls.matches("--server-side false").count(), 2, "{calls}");
    assert!(calls.contains("--rollback-on-failure"), "{calls}");
    assert_eq!(project.field("configmap/web", ".data.list"), r#"[a {"b":1}]"#);
    project.helmfile("sync --server-side maybe").fails().says("`auto`");
    project.edit("name: web,", "name: web, atomic: true,");
    project.helmfile("sync").fails().says("both set");

    let project = Project::in_cluster(Helm::V3, "newer-three", RELEASES);
    project.helmfile("apply --server-side false --skip-diff-validation-on-install").succeeds();
    let calls = project.take("calls");
    assert!(calls.contains("--atomic") && !calls.contains("--dry-run"), "{calls}");
    project.edit("name: web,", "name: web, serverSide: true,");
    project.helmfile("sync").fails().says("needs helm 4");
}

#[test]
fn template_arguments_reach_each_rendering() {
    let project = Project::new(
        Helm::V4,
        "helmDefaults: {templateArgs: [--set data.from=file]}
releases: [{name: plain, chart: ./app}, {name: copied, chart: ./app, forceNamespace: a}]",
    );
    for (flags, from) in [("", "file"), (" --template-args=--set=data.from=flag", "flag")] {
        let printed = project.helmfile(&format!("template{flags}")).succeeds().stdout;
        assert_eq!(printed.matches(&format!("from: \"{from}\"")).count(), 2, "{printed}");
    }
}

#[test]
fn a_repository_is_tried_again_as_often_as_asked() {
    let project = Project::new(Helm::V4, "");
    fs::create_dir(project.home().join("repo")).unwrap();
    project.other("helm", "repo index repo").succeeds();
    let (index, requests) = (project.read("repo/index.yaml"), AtomicUsize::new(0));
    let server = WebServer::start(move |_| match requests.fetch_add(1, Ordering::Relaxed) {
        0 | 1 => reply(404, &[], ""),
        _ => reply(200, &[], index.clone()),
    });
    project.write("helmfile.yaml", format!("repositories: [{{name: a, url: 'http://{server}'}}]"));
    project.helmfile("repos").fails();
    project.helmfile("repos --repo-retries 1").succeeds().says("Trying again in 1s");
}

#[test]
fn an_added_dependency_may_be_in_git() {
    let project = Project::new(Helm::V4, "");
    project.chart("origin/extra", "7.0.0");
    project.write("origin/extra/Chart.yaml", "apiVersion: v2\nname: extra\nversion: 7.0.0\n");
    for words in ["init -b main", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"]
    {
        project.other("git", &format!("-C origin {words}")).succeeds();
    }
    let chart = format!("git::file://{}/origin@extra?ref=main", project.home().display());
    let release = format!("{{name: web, chart: ./app, dependencies: [{{chart: '{chart}'}}]}}");
    project.write("helmfile.yaml", format!("releases: [{release}]"));
    project.helmfile("template").succeeds().prints("version: 7.0.0");
}
