//! Carried images reach an existing cluster through the site's registry, under its names.

use std::ops::Deref;

use caulk_e2e::{Helm, Outcome, Registry};
use serde_json::{Value, json};

use crate::workstation::Workstation;

const OPERATOR: &str = "images.example/team/operator:1";
const AGENT: &str = "images.example/team/agent:1";
const PASSWORD: &str = "first-pa55word";
const LOGIN: &str = "username: ops, password: first-pa55word";

const WORKLOAD: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers:
        - name: operator
          image: images.example/team/operator:1
          env: [{name: AGENT_IMAGE, value: 'images.example/team/agent:1'}]
";
const ACCOUNT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}\n";

/// helm does not wait for a Deployment that is a hook, so this needs no controller.
const HOOK: &str = "
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hook-{{ .Release.Revision }}
  annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}
spec:
  selector: {matchLabels: {app: hook}}
  template:
    metadata: {labels: {app: hook}}
    spec: {containers: [{name: hook, image: 'images.example/team/agent:1', args: ['{{ \"{{\" }}']}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: beside-the-hook}}
";
const JOB: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'images.example/team/agent:1'}]}}}
";

/// An operator with the two container images, and Debian's registry behind a login.
struct Site {
    station: Workstation,
    hub: Registry,
}

impl Site {
    fn start(namespace: &'static str, helm: Helm) -> Self {
        let station = Workstation::start(namespace, helm);
        let hub = Registry::debian_behind_login(&station.home().join("hub"), "ops", PASSWORD);
        let site = Self { station, hub };
        [OPERATOR, AGENT].into_iter().for_each(|name| site.build_container(name, "first"));
        site
    }

    fn build_container(&self, name: &str, content: &str) {
        self.build(name, "FROM scratch\nCOPY file file", &[("file", &format!("{name} {content}"))]);
    }

    /// Builds `shop:1` with helm on the PATH, by which a chart's images are found.
    fn build_shop(&self, lines: &str, files: &[(&str, &str)]) {
        self.write("image/Kubefile", format!("FROM scratch\n{lines}"));
        files.iter().for_each(|(name, text)| _ = self.write(&format!("image/{name}"), text));
        self.run("build -t shop:1 image").succeeds();
    }

    fn apply(&self, settings: &str, apps: &str) -> Outcome {
        let port = self.hub.port;
        let registry = format!("domain: 127.0.0.1, port: {port}, insecure: true, prefix: site");
        let spec = format!(
            "{{image: ['shop:1'], apps: [{apps}], registry: {{externalRegistry: {{{registry}, {settings}}}}}}}"
        );
        self.write("Clusterfile", format!("apiVersion: caulk/v1\nkind: Cluster\nspec: {spec}"));
        self.run("apply --yes")
    }

    fn get(&self, what: &str) -> Value {
        self.kubectl(&format!("get {what} -o json")).json()
    }

    fn name_of(&self, image: &str) -> String {
        image.replace("images.example", &format!("{}/site", self.hub))
    }

    /// Asserts that the Pods of `workload` have the site's name for `image`, and that it can be pulled
    /// with their Secret and no other login. Gives their spec.
    #[track_caller]
    fn assert_pulls(&self, workload: &str, image: &str) -> Value {
        let object = self.get(workload);
        let spec = &object["spec"]["template"]["spec"];
        let name = spec["containers"][0]["image"].as_str().expect("an image");
        assert_eq!(name.split('@').next(), Some(&*self.name_of(image)));
        let secret = spec["imagePullSecrets"][0]["name"].as_str().expect("a pull Secret");
        let namespace = object["metadata"]["namespace"].as_str().expect("a namespace");
        let file = self.write("template", r#"{{base64decode (index .data ".dockerconfigjson")}}"#);
        let read =
            format!("-n {namespace} get secret {secret} -o go-template-file={}", file.display());
        let logins = self.write("logins.json", self.kubectl(&read).stdout);
        let mut skopeo = std::process::Command::new("skopeo");
        skopeo.args(["inspect", "--raw", "--tls-verify=false", "--authfile"]).arg(logins);
        Outcome::of(skopeo.arg(format!("docker://{}", name.replace(":1@", "@")))).succeeds();
        spec.clone()
    }
}

impl Deref for Site {
    type Target = Workstation;

    fn deref(&self) -> &Workstation {
        &self.station
    }
}

#[test]
fn manifests_pull_from_the_site_through_a_new_password_a_rebuilt_tag_and_a_repair() {
    let site = Site::start("site-kube", Helm::V4);
    let files = [("shop/workload.yaml", WORKLOAD), ("shop/account.yaml", ACCOUNT)];
    site.build_shop("APP shop local://shop", &files);
    site.run("run shop:1").fails().says("nothing would serve").says("--direct-pulls");
    site.apply("username: ops, password: wrong", "").fails().says("push the containers of shop:1");
    assert_eq!(site.get("deployments,secrets")["items"], json!([]));

    site.apply(LOGIN, "").succeeds().never_says(PASSWORD);
    let spec = site.assert_pulls("deployment/operator", OPERATOR);
    assert_eq!(spec["containers"][0]["env"][0]["value"], site.name_of(AGENT));
    for account in ["operator", "default"] {
        assert_eq!(
            site.get(&format!("sa {account}"))["imagePullSecrets"],
            spec["imagePullSecrets"]
        );
    }
    site.run("plan --check").succeeds();

    // As with a bundle, the file has no password.
    Registry::admit(&site.home().join("hub"), "ops", "second-pa55word");
    site.run(&format!("login --tls-verify=false -u ops -p second-pa55word {}", site.hub))
        .succeeds();
    site.apply("username: ops", "").succeeds().says("update the pull Secrets").never_says("launch");
    site.assert_pulls("deployment/operator", OPERATOR);

    site.build_container(OPERATOR, "second");
    site.build_shop("APP shop local://shop", &files);
    site.run("apply").succeeds();
    let pinned = site.assert_pulls("deployment/operator", OPERATOR)["containers"][0].take();
    assert!(pinned["image"].as_str().is_some_and(|it| it.contains("@sha256:")), "{pinned}");

    site.kubectl("delete deployments,secrets --all");
    site.run("apply").succeeds().says("put back");
    assert_eq!(site.assert_pulls("deployment/operator", OPERATOR)["containers"][0], pinned);

    site.run("reset --yes").succeeds();
    assert_eq!(site.get("deployments,secrets")["items"], json!([]));
    assert_eq!(site.get("sa default")["imagePullSecrets"], Value::Null);
}

fn a_chart_and_its_hooks_pull_from_the_site(namespace: &'static str, helm: Helm) {
    let site = Site::start(namespace, helm);
    let files = [
        ("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("shop/templates/workload.yaml", WORKLOAD),
        ("shop/templates/job.yaml", JOB),
        ("shop/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}"),
        ("shop/charts/sub/templates/hook.yaml", HOOK),
        ("empty/Chart.yaml", "{apiVersion: v2, name: empty, version: 1.0.0}"),
    ];
    site.build_shop("APP shop local://shop\nAPP empty local://empty", &files);
    let apps = |values: &str| {
        let helm = format!("namespace: {namespace}-new, createNamespace: true, values: '{values}'");
        format!("{{appName: shop, launch: {{helm: {{{helm}}}}}}}, {{appName: empty}}")
    };
    let inside = |what: &str| format!("-n {namespace}-new {what}");

    site.apply(LOGIN, &apps("a=1")).succeeds();
    site.assert_pulls(&inside("deployment/operator"), OPERATOR);
    let hook = site.assert_pulls(&inside("deployment/hook-1"), AGENT);
    assert_eq!(hook["containers"][0]["args"][0], "{{");
    site.get(&inside("configmap/beside-the-hook"));
    assert_eq!(site.get("secrets -l caulk/pull-secret-of")["items"], json!([]));
    site.run("plan --check").succeeds();

    let job = site.get(&inside("job/once"))["metadata"]["uid"].take();
    site.apply(LOGIN, &apps("a=2")).succeeds();
    site.assert_pulls(&inside("deployment/hook-2"), AGENT);
    assert_eq!(site.get(&inside("job/once"))["metadata"]["uid"], job, "the Job ran again");
}

#[test]
fn a_chart_and_its_hooks_pull_from_the_site_with_helm_3() {
    a_chart_and_its_hooks_pull_from_the_site("site-helm3", Helm::V3);
}

#[test]
fn a_chart_and_its_hooks_pull_from_the_site_with_helm_4() {
    a_chart_and_its_hooks_pull_from_the_site("site-helm4", Helm::V4);
}

#[test]
fn the_helm_and_kubectl_of_a_script_rename_too() {
    let site = Site::start("site-script", Helm::V3);
    let script = format!(
        "set -e
        sed s/operator}}/piped}}/ manifests/workload.yaml | kubectl apply -f -
        kubectl create deployment typed --image {AGENT}
        helm package chart
        echo 'name: packed' | helm upgrade -i shop shop-1.0.0.tgz -f -
        echo \"$RegistryURL\" >~/registry"
    );
    let hook = HOOK.replace("hook-{{ .Release.Revision }}", "{{ .Values.name }}");
    let files = [
        ("up.sh", &*script),
        ("manifests/workload.yaml", WORKLOAD),
        ("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("chart/templates/hook.yaml", &hook),
    ];
    site.build_shop("COPY . .\nCMD [\"sh up.sh\"]", &files);

    site.apply(LOGIN, "").succeeds();
    site.assert_pulls("deployment/piped", OPERATOR);
    site.assert_pulls("deployment/packed", AGENT);
    let typed = site.get("deployment/typed")["spec"]["template"]["spec"].take();
    assert_eq!(typed["containers"][0]["image"], site.name_of(AGENT));
    let told = std::fs::read_to_string(site.home().join("registry")).unwrap();
    assert_eq!(told.trim(), format!("{}/site", site.hub));
}

#[test]
fn pods_with_no_login_are_refused_unless_the_site_gives_them_one() {
    let site = Site::start("site-own", Helm::V4);
    site.build_shop("APP shop local://shop", &[("shop/workload.yaml", WORKLOAD)]);
    site.run(&format!("login --tls-verify=false -u ops -p {PASSWORD} {}", site.hub)).succeeds();
    let spec = || site.get("deployment/operator")["spec"]["template"]["spec"].take();

    site.apply("", "").fails().says("Pods would have no login").says("nodeLogin");
    site.apply("pullSecret: theirs", "").succeeds();
    assert_eq!(spec()["imagePullSecrets"], json!([{"name": "theirs"}]));
    site.apply("mirror: true", "").succeeds();
    assert_eq!(spec()["containers"][0]["image"], OPERATOR);
    assert_eq!(spec()["imagePullSecrets"], Value::Null);
    assert_eq!(site.get("secrets")["items"], json!([]));
}
