//! A bundle carries what its apps need as the Clusterfile launches them, or it is refused.

use std::fs;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, Registry, WebServer, reply, tool};
use caulk_image::Platform;

use crate::desk::Desk;

const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: '@@'}]}}";

fn path_with_helm() -> String {
    format!("{}:/usr/bin:/bin", tool("helm3/bin/helm").parent().expect("its folder").display())
}

fn with_helm(desk: &Desk, words: &str) -> Outcome {
    Outcome::of(desk.command(words).env("PATH", path_with_helm()))
}

fn create(desk: &Desk, spec: &str, flags: &str) -> Outcome {
    desk.clusterfile(&format!("{{image: [web:1], {spec}}}"));
    let native = Platform::native();
    let binary = format!("--binary {native}={}", native.architecture());
    with_helm(desk, &format!("bundle create -o site.tar {binary} {flags}"))
}

fn carried(desk: &Desk) -> Vec<String> {
    let names = desk.listed("site.tar", "container").into_iter();
    names.map(|it| it["name"].as_str().expect("a name").replace("docker.io/library/", "")).collect()
}

/// The store has `agent:1` to `agent:3`, and `web:1`, whose chart runs the first by default.
fn desk_with_chart() -> Desk {
    let desk = Desk::new();
    desk.image("agent:1", "-t agent:2 -t agent:3", "agent");
    desk.write("src/Kubefile", "FROM scratch\nAPP web local://web");
    desk.write("src/web/Chart.yaml", CHART);
    desk.write("src/web/values.yaml", "tag: 1");
    desk.write("src/web/prod.yaml", "tag: 2");
    desk.write("src/web/site.yaml.tmpl", "tag: {{ .TAG }}");
    let image = "agent:{{ required \"a tag is needed\" .Values.tag }}";
    desk.write("src/web/templates/pod.yaml", POD.replace("@@", image));
    with_helm(&desk, "build -t web:1 src").succeeds();
    desk
}

#[test]
fn every_way_of_choosing_an_image_gets_it_carried() {
    let desk = desk_with_chart();
    let stored = desk.run("images --digests").stdout;
    let values = WebServer::start(|_| reply(200, &[], "tag: 3"));
    let helm = |launch: &str| format!("apps: [{{appName: web, launch: {{helm: {launch}}}}}]");
    for (spec, chosen) in [
        (helm("{values: tag=2}"), "agent:2"),
        (helm(&format!("{{valueFiles: [prod.yaml, 'http://{values}/a.yaml']}}")), "agent:3"),
        (helm("{valueFiles: [site.yaml]}") + ", env: [TAG=2]", "agent:2"),
        ("configs: [{name: a, appName: web, path: values.yaml, data: 'tag: 3'}]".into(), "agent:3"),
    ] {
        create(&desk, &spec, "").succeeds().says(&format!("Added docker.io/library/{chosen}"));
        assert_eq!(carried(&desk), ["agent:1", chosen], "{spec}");
    }
    assert_eq!(desk.run("images --digests").stdout, stored);

    let site = Caulk::new();
    desk.carry("site.tar", &site);
    site.run("load -i site.tar").succeeds();
    let served = Registry::caulk(&site, "");
    Caulk::new().run(&format!("pull {served}/library/agent:3")).succeeds();
}

#[test]
fn the_templates_of_manifests_and_of_commands_are_rendered() {
    let desk = Desk::new();
    desk.image("agent:1", "-t agent:2", "agent");
    let [of_app, of_command] =
        ["A", "B"].map(|key| POD.replace("@@", &format!("agent:{{{{ .{key} }}}}")));
    desk.build(
        "web:1",
        "FROM scratch\nCOPY manifests manifests\nAPP web local://web\nCMD kubectl apply -f manifests",
        &[("web/pod.yaml.tmpl", &of_app), ("manifests/pod.yaml.tmpl", &of_command)],
    );
    create(&desk, "env: [A=1, B=2], apps: [{appName: web}]", "").succeeds().never_says("warning");
    assert_eq!(carried(&desk), ["agent:1", "agent:2"]);
}

#[test]
fn what_cannot_be_had_or_rendered_is_refused_unless_it_is_left_out() {
    let desk = desk_with_chart();
    let set = |values| format!("apps: [{{appName: web, launch: {{helm: {{values: {values}}}}}}}]");
    create(&desk, &set("tag=null"), "").fails().says("a tag is needed").says("--no-render web");
    desk.create("-o site.tar").fails().says("helm is not in PATH");
    create(&desk, &set("tag=4"), "").fails().says("cannot get the container image agent:4");
    create(&desk, &set("tag=4"), "--no-render wbe").fails().says("`web`");
    assert!(!desk.home().join("site.tar").exists());
    create(&desk, &set("tag=null"), "--no-render web").succeeds();

    let beside_clusterfile = desk.write(".sealignore", "agent:4");
    create(&desk, &set("tag=4"), "").succeeds();
    fs::rename(beside_clusterfile, desk.home().join("src/.sealignore")).unwrap();
    with_helm(&desk, "build -t web:1 src").succeeds();
    create(&desk, &set("tag=4"), "").succeeds();
    create(&desk, &set("tag=5"), "").fails();
    desk.run("build -t web:1 --save-image=false src").succeeds();
    create(&desk, &set("tag=5"), "").succeeds();
    assert_eq!(carried(&desk), [""; 0]);
}

#[test]
fn a_charts_dependencies_are_fetched_or_it_is_refused() {
    let desk = desk_with_chart();
    desk.write("part/Chart.yaml", CHART.replace("web", "part"));
    desk.write(
        "part/templates/pod.yaml",
        POD.replace("@@", "agent:{{ .Chart.Version | trunc 1 }}"),
    );
    let script = "for n in 2 3; do helm package part -d served --version $n.0.0; done
                  helm repo index served";
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(desk.home()).env("PATH", path_with_helm());
    Outcome::of(shell.env("HOME", desk.home())).succeeds();
    let served = desk.home().join("served");
    let charts =
        WebServer::start(move |request| match fs::read(served.join(&request.target[1..])) {
            Ok(bytes) => reply(200, &[], bytes),
            Err(_) => reply(404, &[], ""),
        });
    let needs = |name: &str, version: &str| {
        format!(
            "dependencies: [{{name: {name}, version: '{version}', repository: 'http://{charts}'}}]"
        )
    };
    desk.write("src/web/Chart.yaml", CHART.to_owned() + &needs("part", ">=2"));
    desk.write("src/web/Chart.lock", needs("part", "2.0.0"));
    let build = || with_helm(&desk, "build -t web:1 src").succeeds();
    assert_eq!(build().never_says("warning").stdout, build().stdout);
    create(&desk, "", "").succeeds();
    assert_eq!(carried(&desk), ["agent:1", "agent:2"]);

    desk.write("src/web/Chart.yaml", CHART.to_owned() + &needs("ledger", "1.0.0"));
    build().says("lacks its dependency ledger");
    create(&desk, "", "").fails().says("without its dependency ledger");
}
