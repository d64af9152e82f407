//! `config --explain`.

use caulk_e2e::Caulk;
use serde_json::json;

use crate::desk::desk;

fn layered() -> Caulk {
    let base = "
        <head>
        spec:
          ssh: {user: ops, port: 22, passwd: hunter2}
          hosts: [{ips: [192.0.2.2], roles: [master]}]
          env: [OLD=1, REGION=us]";
    let top = "
        values: [site.yaml]
        ---
        bases: [base.yaml, middle.yaml]
        spec:
          ssh:
            port: 2222
          env:
            - REGION={{ .Values.region }}
            - API_TOKEN=hunter3";
    desk(&[
        ("top.gotmpl", top),
        ("base.yaml", base),
        ("middle.yaml", "spec: {ssh: {port: 220}}"),
        ("site.yaml", "other: 1\nregion: eu"),
    ])
}

#[test]
fn it_names_the_line_that_set_a_value_and_those_that_lost() {
    let caulk = layered();
    let explain = |field| caulk.run(&format!("config -f top.gotmpl --explain {field}")).succeeds();
    assert_eq!(
        explain("spec.ssh.port").stdout,
        "spec.ssh.port: 2222\n  set at top.gotmpl:6:11\n  overrides middle.yaml:1:20\n  overrides base.yaml:4:26\n"
    );
    assert_eq!(
        explain("env.REGION").stdout,
        "spec.env.REGION: eu\n  set at top.gotmpl:8:7\n  from .Values.region, set at site.yaml:2:9\n  overrides base.yaml:6:16\n"
    );
    explain("env.OLD").prints("is not set\n  dropped at top.gotmpl:7:3\n  overrides base.yaml:6:9");
    explain("env.REGION --state-values-set region=ap").prints("set on the command line");
    explain("hosts[0].ips").prints("192.0.2.2\n  set at base.yaml:5").never_says("overrides");
    explain("spec").prints("spec.ssh.passwd: ********").never_says("hunter");
}

#[test]
fn it_prints_json() {
    let explained = layered().run("config -f top.gotmpl --explain ssh.user -o json").succeeds();
    let at = json!({"file": "base.yaml", "line": 4, "column": 15});
    let expected = json!([{"version": 1, "field": "spec.ssh.user", "isSet": true, "value": "ops",
        "at": at, "from": [], "overrode": []}]);
    assert_eq!(explained.json(), expected);
}

#[test]
fn a_field_that_nothing_sets_is_an_error() {
    layered().run("config -f top.gotmpl --explain ssh.prot").fails().says("spec.ssh.port");
}
