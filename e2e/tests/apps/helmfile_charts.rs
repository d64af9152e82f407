//! A helmfile's charts, remote files and container images travel with its image.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use caulk_e2e::{Caulk, Helm, Outcome, Registry, WebServer, reply, tool};

use crate::cluster::{CHART, Cluster};

const HELMFILE: &str = "
environments:
  default: {values: [{version: 1.0.0, tag: '1'}]}
  next: {values: [{version: 2.0.0, tag: '2'}]}
---
repositories:
  - {name: site, url: 'http://<web>'}
  - {name: hub, url: '<registry>/charts', oci: true, plainHttp: true}
releases:
  - name: listed
    chart: site/web
    version: '{{ .Values.version }}'
    values: ['http://<web>/values.yaml', {data: {image: 'pod:{{ .Values.tag }}'}}]
  - {name: pushed, chart: hub/web, version: 1.0.0}
  - {name: own, chart: ./own}
";

const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  version: {{ .Chart.Version }}\n{{ toYaml .Values.data | indent 2 }}";

/// Runs the program with helm in its `PATH`.
fn with_helm(caulk: &Caulk, command: &mut Command) -> Outcome {
    let helm = tool(Helm::V4.tool());
    let path = format!("{}:/usr/bin:/bin", helm.parent().expect("its folder").display());
    Outcome::of(command.current_dir(caulk.home()).env("HOME", caulk.home()).env("PATH", path))
}

#[test]
fn a_bundle_launches_them_once_their_servers_are_gone() {
    let office = Caulk::new();
    let helm =
        |words: &str| with_helm(&office, Command::new("helm").args(words.split(' '))).succeeds();
    CHART.iter().for_each(|(name, text)| _ = office.write(name, text));
    office.write("web/templates/settings.yaml", TEMPLATE);
    office.write("served/values.yaml", "data: {colour: green}");
    helm("package web -d served");
    helm("package web -d served --version 2.0.0");
    helm("repo index served");
    let (served, is_up) = (office.home().join("served"), Arc::new(AtomicBool::new(true)));
    let web = WebServer::start({
        let is_up = Arc::clone(&is_up);
        move |request| match fs::read(served.join(&request.target[1..])) {
            Ok(bytes) if is_up.load(Ordering::SeqCst) => reply(200, &[], bytes),
            _ => reply(404, &[], ""),
        }
    });
    let registry = Registry::debian(&office.home().join("registry"));
    helm(&format!("push served/web-1.0.0.tgz oci://{registry}/charts --plain-http"));

    let helmfile =
        HELMFILE.replace("<web>", &web.to_string()).replace("<registry>", &registry.to_string());
    office.write("image/p/helmfile.yaml.gotmpl", helmfile);
    let dependency = format!("[{{name: web, version: 2.0.0, repository: 'http://{web}'}}]");
    let own = format!("{{apiVersion: v2, name: own, version: 1.0.0, dependencies: {dependency}}}");
    office.write("image/p/own/Chart.yaml", own);
    office.write("image/Kubefile", "FROM scratch\nAPP platform local://p");
    for pod in ["pod:1", "pod:2"] {
        office.build(pod, "FROM scratch\nCOPY a a", &[("a", pod)]);
    }
    let build = || with_helm(&office, &mut office.command("build -t platform:1 image"));
    let built = build().succeeds().says("pod:1").says("pod:2").never_says("warning");
    assert_eq!(build().succeeds().stdout, built.stdout);
    is_up.store(false, Ordering::SeqCst);
    drop(registry);
    build().fails();

    let cluster = Cluster::start("helmfile-charts");
    let bundle = |launch: &str| {
        cluster.clusterfile(&format!(
            "image: ['platform:1']\nregistry: {{direct: true}}\n\
             apps: [{{appName: platform, launch: {{helmfile: {launch}}}}}]"
        ));
        office.write("Clusterfile", fs::read(cluster.caulk.home().join("Clusterfile")).unwrap());
        with_helm(&office, &mut office.command("bundle create -o site.tar"))
    };
    bundle("{values: {version: 3.0.0}}").fails().says("/web 3.0.0 is not in the image");
    bundle("{environment: next, namespace: helmfile-charts}").succeeds().prints("pod:2");
    cluster.run(&format!("apply --bundle {}", office.home().join("site.tar").display())).succeeds();
    let data = |name: &str| cluster.get(&format!("configmap/{name}"))["data"].take();
    assert_eq!(
        ["listed", "pushed", "own"].map(|it| data(it)["version"].take()),
        ["2.0.0", "1.0.0", "2.0.0"]
    );
    assert_eq!(data("listed")["colour"], "green");
}
