//! sealer's Clusterfiles, as they are written.

use caulk_e2e::Site;
use serde_json::json;

use crate::local::{Local, SHOW_FILES};

const APPS: &str = "APP db local://db.sh\nAPP web local://web\nLAUNCH [\"db\"]";
const FILES: [(&str, &str); 3] = [
    ("db.sh", "echo db >>~/log"),
    ("web/a.yaml.tmpl", "m: {a: {{ .A }}}"),
    ("web/b.yaml", "old: 1"),
];

#[test]
fn an_application_selects_configures_and_launches() {
    let local = Local::with_image(APPS, &FILES);
    let file = "
        apiVersion: sealer.io/v2
        kind: Cluster
        metadata: {name: default}
        spec: {image: 'shop:1'}
        ---
        apiVersion: sealer.io/v2
        kind: Application
        spec:
          launchApps: [web, db]
          configs:
            - name: web
              env: [A=1]
              launch: {cmds: [echo web >>~/log, SHOW_FILES]}
              files:
                - {path: a.yaml, strategy: merge, data: 'm: {b: 2}'}
                - {path: b.yaml, strategy: overwrite, data: 'new: 1'}
        ---
        apiVersion: sealer.io/v1alpha1
        kind: Config
        metadata: {name: note}
        spec: {appName: web, path: note, data: hello}";
    local.apply_file(&file.replace("SHOW_FILES", SHOW_FILES), "").succeeds();
    assert_eq!(local.take_log(), "web db");
    assert_eq!(local.seen_yaml("a.yaml"), json!([{"m": {"a": 1, "b": 2}}]));
    assert_eq!([local.seen("b.yaml"), local.seen("note")], ["new: 1", "hello"]);
}

#[test]
fn commands_displace_the_apps_and_configs_select_none() {
    for (cluster, application, ran) in [
        ("", "configs: [{name: web, launch: {cmds: [echo web >>~/log]}}]", "db"),
        ("", "cmds: [echo application >>~/log]", "application"),
        ("cmd: [echo cluster >>~/log]", "cmds: [echo application >>~/log]", "cluster"),
        ("appNames: ['']", "launchApps: [db]", ""),
    ] {
        let local = Local::with_image(APPS, &FILES);
        let file = format!(
            "kind: Cluster\nspec: {{image: 'shop:1', {cluster}}}\n---\nkind: Application\nspec: {{{application}}}"
        );
        local.apply_file(&file, "").succeeds();
        assert_eq!(local.take_log(), ran, "{file}");
    }
}

#[test]
fn host_aliases_reach_every_host_and_leave_with_the_field() {
    let site = Site::start(2);
    let original = site[1].read("/etc/hosts");
    let resolved = || site.iter().map(|host| host.sh("getent hosts db.test")).collect::<Vec<_>>();
    for address in ["192.0.2.7", "192.0.2.8"] {
        let aliases = format!("hostAliases: [{{ip: {address}, hostnames: [mail.test, db.test]}}]");
        site.apply(&aliases).succeeds();
        for line in resolved() {
            assert_eq!(
                line.split_whitespace().collect::<Vec<_>>(),
                [address, "mail.test", "db.test"]
            );
        }
    }
    site.apply("image: []").succeeds();
    assert_eq!(site[1].read("/etc/hosts"), original);
}
