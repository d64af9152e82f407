//! Errors that are found before a host is changed, and launches that fail on one.

use caulk_e2e::Site;

use crate::cluster::{CHART, Cluster, app_states, config_maps};

/// Fields of the second app, and what the error must say.
const SLIPS: [(&str, &str); 21] = [
    ("appName: wbe", "web"),
    ("appName: web, launch: {helm: {wiat: true}}", "wait"),
    ("appName: web, launch: {cmds: [a], helm: {}}", "launch.cmds beside"),
    ("appName: web, launch: {helm: {valueFiles: [valeus.yaml]}}", "values.yaml"),
    ("appName: web, launch: {helm: {values: 'a'}}", "launch.helm.values"),
    ("appName: web, launch: {helm: {chartName: --all}}", "cannot name a helm release"),
    ("appName: web, launch: {helm: {timeout: soon}}", "not a length of time"),
    ("appName: web, launch: {shell: {filePaths: [none.sh]}}", "no file none.sh"),
    ("appName: web, launch: {shell: {}}", "no .sh file"),
    ("appName: web, launch: {kube: [{fileNames: [none.yaml]}]}", "no file none.yaml"),
    ("appName: web, launch: {kube: [{fileNames: [values.yaml]}]}", "has no kind"),
    ("appName: web, launch: {kube: [{directory: none}]}", "the directory none"),
    ("appName: web, launch: {kube: [{action: patch}]}", "create"),
    ("appName: web, appFiles: [{values: a}]", "filePath"),
    ("appName: web, appFiles: [{filePath: ../db/probe}]", "../db/probe"),
    ("appName: web, appFiles: [{filePath: /etc/motd}]", "/etc/motd"),
    ("appName: web, appFiles: [{filePath: templates}]", "it is a folder"),
    ("appName: web, appFiles: [{filePath: none, valueType: section}]", "no file none"),
    ("appName: web, appFiles: [{filePath: a, valueType: args, preProcessor: toSecret}]", "raw"),
    ("appName: web, appFiles: [{filePath: a, preProcessor: toNamespace, values: A}]", "namespace"),
    (r#"appName: web, appFiles: [{filePath: a.tmpl, values: "\n{{ nope }}"}]"#, "a.tmpl"),
];

#[test]
fn a_slip_in_a_later_app_is_reported_before_any_host_is_changed() {
    let site = Site::start(1);
    let lines =
        "APP db local://probe\nAPPCMDS db [\"./probe\"]\nAPP web local://web\nLAUNCH [\"db\"]";
    site.image_with("shop:1", lines, &CHART);
    for (fields, message) in SLIPS {
        site.apply(&format!("image: ['shop:1']\napps: [{{{fields}}}]")).fails().says(message);
    }
    assert!(!site[0].exists("/var/lib/caulk"));

    site.apply("image: ['shop:1']").succeeds();
    assert!(site[0].exists("/var/lib/caulk"));
}

#[test]
fn the_next_apply_resumes_at_the_line_that_failed() {
    let site = Site::start(1);
    let lines = "APP db local://probe\nAPP api local://probe\nAPP web local://probe\nLAUNCH []";
    site.image("shop:1", lines);
    let spec = "
        image: ['shop:1']
        apps:
          - {appName: db, launch: {cmds: [./probe db]}}
          - {appName: api, launch: {cmds: [./probe api1, ./probe api2, ./probe api3]}}
          - {appName: web, launch: {cmds: [./probe web]}}";
    site[0].fail("api2");
    site.apply(spec).fails().says("launch api").says("api2 broke").says("exit status 7");
    assert_eq!(site[0].ran(), "db; api1; api2");
    assert_eq!(app_states(&site), ["db succeeded", "api failed", "web pending"]);

    site[0].release("api2");
    site.apply(spec).succeeds();
    assert_eq!(site[0].ran(), "api2; api3; web");
    assert_eq!(app_states(&site), ["db succeeded", "api succeeded", "web succeeded"]);
}

#[test]
fn what_a_failed_launch_made_is_deleted_with_it() {
    let cluster = Cluster::start("half-made");
    let manifest = config_maps(&["made", "Not_Valid"]);
    cluster.build("shop:1", "APP web local://a.yaml", &[("a.yaml", &manifest)]);
    let spec = "image: ['shop:1']\napps: [{appName: web, launch: {kube: [{namespace: <ns>}]}}]";
    cluster.apply(spec).fails().says("RFC 1123");
    assert_eq!(cluster.names("configmaps"), "made");

    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}

#[test]
fn a_launch_resumes_at_the_right_line_when_its_pruning_has_changed() {
    let cluster = Cluster::start("resume-pruning");
    let manifest = config_maps(&["plain"]);
    let files = [&CHART[..], &[("web/plain.yaml", &manifest)]].concat();
    cluster.build("shop:1", "APP web local://web\nAPP heir local://web\nLAUNCH []", &files);
    let helm = "launch: {helm: {chartName: web, namespace: <ns>}}";
    let kube = "{appName: web, launch: {kube: [{fileNames: [plain.yaml], namespace: <ns>-b}]}}";
    cluster.apply(&format!("image: ['shop:1']\napps: [{{appName: web, {helm}}}]")).succeeds();
    // The manifest lacks its namespace, so the release is not uninstalled.
    cluster.apply_yes(&format!("image: ['shop:1']\napps: [{kube}]")).fails().says("not found");
    let chart = cluster.uid("configmap/web");

    cluster.kubectl("create namespace <ns>-b").succeeds();
    let spec = format!("image: ['shop:1']\napps: [{{appName: heir, {helm}}}, {kube}]");
    cluster.apply(&spec).succeeds();
    assert_eq!(cluster.names("configmaps -n <ns>-b"), "plain");
    assert_eq!(cluster.uid("configmap/web"), chart);
}
