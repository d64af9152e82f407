//! Charts from repositories and registries, the lock file, and `fetch`.

use std::fs;

use caulk_e2e::{Helm, Registry, WebServer, reply};

use crate::project::Project;

/// `keeper:open-sesame`
const LOGIN: &str = "Basic a2VlcGVyOm9wZW4tc2VzYW1l";

/// Serves `repo/` to those who log in.
fn repository(project: &Project) -> WebServer {
    let folder = project.home().join("repo");
    WebServer::start(move |request| match fs::read(folder.join(&request.target[1..])) {
        _ if request.header("authorization") != Some(LOGIN) => reply(401, &[], ""),
        Ok(bytes) => reply(200, &[], bytes),
        Err(_) => reply(404, &[], ""),
    })
}

fn publish(project: &Project, version: &str) {
    project
        .other("helm", &format!("package app --version {version} --destination repo"))
        .succeeds();
    project.other("helm", "repo index repo").succeeds();
}

fn from_repository(project: &Project, releases: &str) {
    let server = repository(project);
    let repositories = format!(
        "[{{name: shop, url: 'http://{server}', username: keeper, password: open-sesame}}]"
    );
    project.write("helmfile.yaml", format!("repositories: {repositories}\nreleases: {releases}\n"));
}

#[test]
fn a_repositorys_chart_stays_at_its_locked_version() {
    let project = Project::in_cluster(Helm::V4, "locked", "");
    publish(&project, "1.2.3");
    from_repository(&project, "[{name: web, chart: shop/app, version: ~1.2}]");
    project.helmfile("deps").succeeds().never_says("open-sesame");
    let lock = project.read("helmfile.lock");
    assert!(lock.contains("    version: 1.2.3\n"), "{lock}");

    publish(&project, "1.2.4");
    project.helmfile("apply").succeeds().says("app-1.2.3");
    assert_eq!(project.field("configmap/web", ".data.version"), "1.2.3");
    assert!(!project.take("calls").contains("open-sesame"));

    project.helmfile("deps").succeeds();
    project.other("helmfile/bin/helmfile", "template").succeeds().prints("version: 1.2.4");
}

#[test]
fn fetched_charts_serve_without_their_repository() {
    let project = Project::new(Helm::V3, "");
    publish(&project, "1.2.3");
    from_repository(
        &project,
        "[{name: web, namespace: a, chart: shop/app}, {name: own, chart: ./app}]",
    );
    project.helmfile("lint").succeeds().prints("1 chart(s) linted");

    let words = "fetch --write-output --output-dir";
    let ours = project.helmfile(&format!("{words} out")).succeeds().stdout;
    assert!(project.read("out/a/web/shop/app/latest/app/Chart.yaml").contains("1.2.3"));
    assert!(project.read("out/own/app/latest/Chart.yaml").contains("1.0.0"));
    let theirs =
        project.other("helmfile/bin/helmfile", &format!("{words} theirs")).succeeds().stdout;
    assert_eq!(ours, theirs.replace("theirs/", "out/"));
}

#[test]
fn a_charts_dependencies_are_built_and_a_release_can_add_more() {
    let project = Project::new(Helm::V4, "");
    publish(&project, "1.2.3");
    project.chart("part", "0.1.0");
    let dependencies = "dependencies: [{name: part, version: 0.1.0, repository: 'file://../part'}]";
    project.write(
        "whole/Chart.yaml",
        format!("apiVersion: v2\nname: whole\nversion: 1.0.0\n{dependencies}\n"),
    );
    let more = "{name: more, chart: ./whole, dependencies: [{chart: shop/app, alias: extra}]}";
    from_repository(&project, &format!("[{{name: plain, chart: ./whole}}, {more}]"));

    let output = project.helmfile("template").succeeds().stdout;
    let sources: Vec<&str> =
        output.lines().filter_map(|line| line.strip_prefix("# Source: whole/charts/")).collect();
    let expected = ["part", "extra", "part"].map(|name| format!("{name}/templates/config.yaml"));
    assert_eq!(sources, expected);
}

#[test]
fn an_oci_chart_is_pulled_once_for_all_its_releases() {
    let project = Project::in_cluster(Helm::V4, "oci", "");
    let registry = Registry::debian(&project.home().join("registry"));
    publish(&project, "2.0.0");
    project
        .other("helm", &format!("push repo/app-2.0.0.tgz oci://{registry}/charts --plain-http"))
        .succeeds();
    project.write(
        "helmfile.yaml",
        format!(
            "repositories: [{{name: store, url: '{registry}/charts', oci: true, plainHttp: true}}]
releases:
- {{name: named, chart: store/app, version: 2.0.0}}
- {{name: direct, chart: 'oci://{registry}/charts/app:2.0.0', plainHttp: true}}
"
        ),
    );

    project.helmfile("apply").succeeds();
    assert_eq!(project.take("calls").lines().filter(|call| call.starts_with("pull")).count(), 1);
    assert_eq!(project.field("configmap/named", ".data.version"), "2.0.0");
    assert_eq!(project.field("configmap/direct", ".data.version"), "2.0.0");
}

#[test]
fn a_chart_may_be_in_git_or_in_a_package() {
    let project = Project::new(Helm::V4, "");
    publish(&project, "3.0.0");
    for words in [
        "init -b main",
        "add app",
        "-c user.name=test -c user.email=test@example.com commit -m chart",
    ] {
        project.other("git", words).succeeds();
    }
    let git = format!("git::file://{}@app?ref=main", project.home().display());
    let package = "{name: packed, chart: repo/app-3.0.0.tgz, forceNamespace: forced}";
    project
        .write("helmfile.yaml", format!("releases: [{{name: cloned, chart: '{git}'}}, {package}]"));

    project
        .helmfile("template")
        .succeeds()
        .prints("name: cloned")
        .prints("name: packed\n  namespace: forced\n");
}

#[test]
fn every_release_is_linted_though_one_fails() {
    let project =
        Project::new(Helm::V4, "releases: [{name: bad, chart: ./bad}, {name: good, chart: ./app}]");
    project.chart("bad", "1.0.0");
    project.write("bad/templates/broken.yaml", "{{ end }}");
    project
        .helmfile("lint")
        .fails()
        .says("release bad")
        .prints("broken.yaml")
        .prints("0 chart(s) failed");
}
