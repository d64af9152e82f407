//! What helmfile has gained after the release that these tests run, up to 1.7.

use crate::desk::Desk;

const PARENT: &str = "
environments: {far: {values: [{domain: parent, size: 1}]}}
---
repositories: [{name: shop, url: parent}, {name: tools, url: parent}]
helmDefaults: {timeout: 9, historyMax: 3, args: [--parent]}
commonLabels: {owner: parent, site: north}
apiVersions: [a/v1, b/v1]
kubeVersion: 1.30.0
templates: {usual: {namespace: parent}}
helmfiles:
- path: child.yaml.gotmpl
  inherits: [repositories, helmDefaults, commonLabels, apiVersions, kubeVersion, templates, environments]
";

const CHILD: &str = "
environments: {far: {values: [{size: 2}]}}
---
repositories: [{name: shop, url: child}]
helmDefaults: {timeout: 5, args: [--child]}
commonLabels: {owner: child}
apiVersions: [c/v1, a/v1]
helmfiles: [{path: grandchild.yaml, inherits: [commonLabels, environments]}]
releases: [{name: {{ .Values.domain }}-{{ .Values.size }}, chart: tools/a, inherit: [{template: usual}]}]
";

#[test]
fn a_sub_helmfile_inherits_what_its_entry_names_and_its_own_settings_win() {
    let desk = Desk::default();
    desk.write("helmfile.yaml", PARENT);
    desk.write("child.yaml.gotmpl", CHILD);
    desk.write("grandchild.yaml", "releases: [{name: last, chart: tools/a}]");
    let built = desk.alone("build -e far --state-values-set set=1").succeeds();
    let built = built.says("grandchild.yaml:1").says("inherits: [repositories]").stdout;
    let [_, grandchild, child, _] = built.split("---\n").collect::<Vec<_>>()[..] else {
        panic!("{built}");
    };
    let labels = "commonLabels:\n  owner: child\n  site: north\n";
    let values = "renderedvalues:\n  domain: parent\n  set: 1\n  size: 2\n";
    for expected in [
        "repositories:\n  - name: tools\n    url: parent\n  - name: shop\n    url: child\n",
        "  args:\n    - --child\n  verify",
        "  timeout: 5\n",
        "  historyMax: 3\n",
        "\napiVersions:\n  - a/v1\n  - b/v1\n  - c/v1\nkubeVersion: 1.30.0\n",
        "    name: parent-2\n    namespace: parent\n",
        labels,
        values,
    ] {
        assert!(child.contains(expected), "{expected}\n{child}");
    }
    assert!(grandchild.contains(labels) && grandchild.contains(values), "{grandchild}");
    assert!(!grandchild.contains("repositories") && !grandchild.contains("kubeVersion"));

    desk.write("helmfile.yaml", "helmfiles: [{path: grandchild.yaml, inherits: [repositores]}]");
    desk.alone("build").fails().says("helmfile.yaml:1").says("did you mean `repositories`?");
}

#[test]
fn a_condition_may_be_a_boolean_or_a_template() {
    let desk = Desk::default();
    desk.write(
        "helmfile.yaml",
        r#"
llm: {model: any}
releases:
- {name: a, chart: x/a, condition: "False"}
- {name: b, chart: x/a, condition: true, trackFailedLogs: true, helmStuckGrace: 5}
- {name: c, chart: x/a, conditionTemplate: '{{ eq .Release.Name "c" }}', condition: none.enabled}
- {name: d, chart: x/a, conditionTemplate: '{{ eq .Release.Name "c" }}'}
"#,
    );
    let listed = desk.alone("list --output json").succeeds().json();
    let enabled: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["enabled"]).collect();
    assert_eq!(enabled, [false, true, true, false]);
}

#[test]
fn hooks_and_insecure_functions_can_be_disabled_apart() {
    let desk = Desk::default();
    desk.write("name", "a");
    desk.write(
        "helmfile.yaml.gotmpl",
        "hooks: [{events: [prepare], command: touch, args: [ran]}]
releases: [{name: {{ readFile \"name\" }}, chart: x/a}]",
    );
    desk.alone("HELMFILE_DISABLE_HOOKS=true list").fails().says("helmfile.yaml.gotmpl:1");
    let variable = "HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS";
    desk.alone(&format!("{variable}=true list")).fails().says(variable);
    assert!(!desk.home().join("ran").exists());
    desk.alone("list").succeeds();
    assert!(desk.home().join("ran").exists());
}
