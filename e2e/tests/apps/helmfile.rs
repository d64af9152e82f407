//! `launch.helmfile`, on a host that has only helm.

use caulk_e2e::{Caulk, Helm};

use crate::cluster::{CHART, Cluster};

const HELMFILE: &str = r#"
environments:
  default: {values: [{colour: red, cache: {enabled: true}, word: none, force: false}]}
---
helmDefaults: {force: {{ .Values.force }} }
releases:
  - name: front
    namespace: <ns>
    chart: ./web
    needs: [db, cache]
    values: [front.yaml.gotmpl]
    set: [{name: data.word, value: '{{ .Values.word }}'}]
    hooks:
      - {events: [presync], command: sh, args: [-c, 'test ! -e /srv/stop']}
      - {events: [postsync], command: sh, args: [-c, 'echo {{`{{ .Release.Name }}`}} >> /srv/hooked']}
  - {name: cache, namespace: <ns>, chart: ./web, needs: [db], condition: cache.enabled}
  - {name: db, namespace: <ns>, chart: ./web}
"#;

const VALUES: &str = "data: {colour: {{ .Values.colour }}, region: {{ env \"REGION\" }}, salt: a{{ randAlpha 9 }}{{ now.UnixNano }} }";

fn with_platform(namespace: &'static str, helm: Helm) -> Cluster {
    let cluster = Cluster::with_helm(namespace, helm);
    let own = [("helmfile.yaml.gotmpl", HELMFILE), ("front.yaml.gotmpl", VALUES)];
    let files = [&CHART[..], &own].concat().into_iter().map(|(name, it)| (format!("p/{name}"), it));
    let files: Vec<_> = files.collect();
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), *text)).collect();
    cluster.build("platform:1", "APP platform local://p\nAPPENV platform REGION=eu", &files);
    cluster
}

fn launched_with(values: &str) -> String {
    format!(
        "image: ['platform:1']\napps: [{{appName: platform, launch: {{helmfile: {{values: {values}}}}}}}]"
    )
}

/// The releases that helm was given after these words, in order.
fn order(output: &str, words: &str) -> String {
    let names = output.lines().filter_map(|line| line.split_once(words)?.1.split(' ').next());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn releases_are_installed_in_order_resumed_pruned_and_deleted_in_reverse() {
    let cluster = with_platform("helmfile-life", Helm::V4);
    cluster.clusterfile("image: ['platform:1']");
    let plan = cluster.run("plan -v").succeeds().prints("region: eu").stdout;
    assert_eq!(order(&plan, "$ helm upgrade --install "), "db cache front");

    cluster[0].write("/srv/stop", "");
    cluster.run("apply").fails();
    assert_eq!(cluster.names("configmaps"), "cache db");
    cluster[0].sh("rm /srv/stop");
    let resumed = cluster.run("apply").succeeds().stderr;
    assert_eq!(order(&resumed, "$ helm upgrade --install "), "front");
    assert_eq!(cluster[0].read("/srv/hooked"), "front\n");
    cluster.run("plan --check").succeeds();

    let salt = cluster.get("configmap/front")["data"]["salt"].take();
    let without_cache = launched_with("{colour: blue, cache: {enabled: false}}");
    cluster.apply(&without_cache).fails().says("This removes: release helmfile-life/cache");
    cluster.apply_yes(&without_cache).succeeds();
    assert_eq!(cluster.names("configmaps"), "db front");
    let data = cluster.get("configmap/front")["data"].take();
    assert_eq!((data["colour"].as_str(), &data["salt"]), (Some("blue"), &salt));

    let deleted = cluster.run("uninstall platform --yes").succeeds().stderr;
    assert_eq!(order(&deleted, "$ helm uninstall "), "front db");
    assert_eq!(cluster.names("configmaps"), "");
}

#[test]
fn a_secret_reaches_helm_3_by_no_command_line() {
    let cluster = with_platform("helmfile-secret", Helm::V3);
    // helm 3 knows `force` by another flag than helm 4.
    cluster.caulk.write("word", "hush-word");
    cluster.clusterfile(&launched_with("{word: 'ref+file://word', force: true}"));
    cluster.run("plan -v").succeeds().prints("--set-file data.word=").never_says("hush");
    cluster.run("apply").succeeds().never_says("hush");
    assert_eq!(cluster.get("configmap/front")["data"]["word"], "hush-word");
    cluster.run("config").succeeds().never_says("hush");
}

#[test]
fn an_images_helmfile_reaches_nothing_of_the_operators_machine() {
    let caulk = Caulk::new();
    let private = caulk.write("private", "hush").display().to_string();
    caulk.write("Clusterfile", "{apiVersion: caulk/v1, kind: Cluster, spec: {image: ['app:1']}}");
    let plan = |fields: &str| {
        let helmfile = format!("releases:\n  - name: a\n    chart: ./web\n    {fields}\n");
        let files =
            [("p/helmfile.yaml.gotmpl", helmfile.as_str()), ("p/web/Chart.yaml", CHART[0].1)];
        caulk.build("app:1", "FROM scratch\nAPP app local://p", &files);
        caulk.run("plan -v").never_says("hush")
    };
    let refusals = [
        (r#"description: {{ exec "touch" (list "ran") }}"#.to_owned(), "runs no program"),
        (format!(r#"description: {{{{ readFile "{private}" }}}}"#), "outside the app's folder"),
        (r#"description: {{ requiredEnv "CAULK_HOME" }}"#.to_owned(), "is not set"),
        (format!("values: [{{a: 'ref+file://{private}'}}]"), "no key or secret"),
        (format!("set: [{{name: a, file: '{private}'}}]"), "has no file"),
        ("hooks: [{events: [preuninstall], command: date}]".to_owned(), "`preuninstall`"),
        ("forceNamespace: b".to_owned(), "`forceNamespace`"),
    ];
    for (fields, words) in refusals {
        plan(&fields).fails().says(words).says("helmfile.yaml.gotmpl:4");
    }
    plan("description: fine").succeeds().prints("--description fine");
    assert!(!caulk.home().join("ran").exists());
}
