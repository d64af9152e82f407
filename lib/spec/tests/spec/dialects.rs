//! sealos' and sealer's files mean what they mean to those tools.

use caulk_base::Source;
use caulk_spec::Loader;
use serde_json::json;

use crate::{CAULK, SEALER, SEALOS, as_json, file, load, spec};

#[test]
fn the_three_dialects_give_one_spec() {
    let wanted = spec(
        "{ssh: {port: 2222}, hosts: [{ips: [192.0.2.2], roles: [master]}], image: [{name: 'app:1', cmds: [go]}]}",
    );
    let files = [
        file(
            CAULK,
            "{ssh: {port: 2222}, hosts: [{ips: [192.0.2.2], roles: [master]}], image: ['app:1'], command: [go]}",
        ),
        file(
            SEALOS,
            "{ssh: {port: 2222, pk: ''}, hosts: [{ips: [192.0.2.2], roles: [master]}], image: ['localhost/app:1'], command: [go]}",
        ) + "status: {phase: x}",
        file(
            SEALER,
            "{ssh: {port: '2222'}, hosts: [{ips: [192.0.2.2], roles: [master], ssh: {}}], image: 'docker.io/library/app:1', cmd: [go], registry: {}}",
        ),
        file(
            "zlink.aliyun.com/v1alpha1",
            "{ssh: {port: 2222}, masters: {ipList: [192.0.2.2]}, image: 'app:1', cmd: [go]}",
        ),
    ];
    for text in files {
        let loaded = load(&text).unwrap();
        assert_eq!(loaded.cluster.spec, wanted, "{text}");
        assert_eq!(loaded.warnings.to_string(), "", "{text}");
    }
}

#[test]
fn a_password_stays_the_text_that_was_typed() {
    for password in ["007", "1.10", "0x1F", "1e3", "yes", "1_000", "12:30", "2024-01-01"] {
        let loaded = load(&file(
            SEALOS,
            &format!("\n  hosts: [{{ips: [a]}}]\n  ssh:\n    passwd: {password}"),
        ))
        .unwrap();
        assert_eq!(as_json(&loaded.cluster.spec)["ssh"]["passwd"], password);
    }
}

#[test]
fn ranges_expand_and_a_host_in_two_groups_has_both_roles() {
    let hosts = "{hosts: [{ips: ['192.0.2.1-192.0.2.2', '[2001:db8::1]:22'], roles: [master]}, {ips: ['192.0.2.1:22'], roles: [registry]}]}";
    let expected = json!([
        {"ips": ["192.0.2.1"], "roles": ["master", "registry"]},
        {"ips": ["192.0.2.2", "[2001:db8::1]:22"], "roles": ["master"]},
    ]);
    assert_eq!(as_json(&spec(hosts))["hosts"], expected);
}

#[test]
fn an_application_configures_apps_and_selects_only_by_launch_apps() {
    let application = "kind: Application\nspec:\n  launchApps: [web]\n  configs: [{name: db, files: [{path: a, data: x, strategy: merge}]}]\n---\n";
    let loaded = as_json(
        &load(&(application.to_owned() + &file(SEALER, "{image: 'app:1'}"))).unwrap().cluster.spec,
    );
    assert_eq!(loaded["appNames"], json!(["web"]));
    let files = json!([{"filePath": "a", "values": "x", "valueType": "section"}]);
    assert_eq!(
        loaded["apps"],
        json!([{"appName": "db", "appFiles": files, "configureOnly": true}])
    );
}

#[test]
fn a_config_replaces_an_earlier_one_of_its_name() {
    let config = |data: &str| {
        format!(
            "---\nkind: Config\nmetadata: {{name: c}}\nspec: {{path: etc/a, data: {data}, process: value|toJson}}\n"
        )
    };
    let loaded = load(&(file(SEALER, "{}") + &config("old") + &config("{k: 007}"))).unwrap();
    let expected = json!([{"name": "c", "path": "etc/a", "data": "k: 007\n", "strategy": "override", "process": ["value", "toJson"]}]);
    assert_eq!(as_json(&loaded.cluster.spec)["configs"], expected);
}

#[test]
fn what_those_tools_let_pass_loads_with_a_warning() {
    let cases = [
        ("{provider: BAREMETAL}", "`provider` is unknown"),
        ("{env: [A=1,2]}", "has no `=`"),
        ("{image: ['x/My-App:RC1']}", "x/my-app:RC1"),
        ("{env: [A=1], env: [A=2]}", "given twice"),
    ];
    for (text, words) in cases {
        let warnings = load(&file(SEALOS, text)).unwrap().warnings.to_string();
        assert!(warnings.contains(words), "{text}: {warnings}");
        assert!(load(&file(CAULK, text)).is_err(), "{text}");
    }
    assert!(
        load(&file(SEALOS, "{env: [A=1, A=2]}"))
            .unwrap()
            .warnings
            .to_string()
            .contains("makes it a list")
    );
}

#[test]
fn only_sealos_files_and_gotmpl_files_are_templates() {
    let env = "{env: ['A={{ .Values.a }}']}";
    let loader = Loader { set: vec!["a=1".to_owned()], ..Loader::default() };
    let rendered = |name: &str, text: &str| {
        loader.load(&Source::new(name, text)).map(|loaded| loaded.cluster.spec.env.get("A"))
    };
    assert_eq!(rendered("Clusterfile", &file(SEALOS, env)).unwrap().unwrap(), "1");
    assert_eq!(rendered("a.gotmpl", &file(CAULK, env)).unwrap().unwrap(), "1");
    assert!(
        rendered("Clusterfile", &file(CAULK, env)).unwrap_err().to_string().contains(".gotmpl")
    );
    assert_eq!(spec(env).env.get("A").unwrap(), "{{ .Values.a }}");
    assert!(load(&file(SEALOS, env)).unwrap_err().to_string().contains("was not given"));
}
