//! `edit fix` never writes a file that builds differently.

use caulk_e2e::Outcome;

use crate::pair::{DEPLOYMENT, Pair, config_map, kustomize};

const FILE: &str = "kustomization.yaml";
const TYPE: &str = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";
const LATE_PATCH: &str = "patchesJson6902:
- target: {group: apps, version: v1, kind: Deployment, name: web}
  patch: |- # late
    - {op: add, path: /metadata/labels, value: {a: late}}
";

fn with(kustomization: &str) -> Pair {
    let replicas = |count| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{replicas: {count}}}}}"
        )
    };
    Pair::with(&[
        (FILE, kustomization),
        ("web.yaml", DEPLOYMENT),
        ("two.yaml", &replicas(2)),
        ("three.yaml", &replicas(3)),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &config_map("a")),
    ])
}

/// The real kustomize must build the same before and after, and a second fix must do nothing.
#[track_caller]
fn fixed(pair: &Pair, flags: &str) -> (Outcome, String) {
    let build = || kustomize(&pair.ours.home(), "build").succeeds().stdout;
    let (before, words) = (build(), format!("edit fix{flags}"));
    let (outcome, text) = (pair.caulk(&words), pair.read(FILE));
    assert_eq!(build(), before, "{text}");
    pair.caulk(&words);
    assert_eq!(pair.read(FILE), text);
    (outcome, text)
}

#[test]
fn comments_stay_with_their_lines() {
    let cases = [
        (
            "bases:\n  # why\n  - base # beside\nnamespace: n1\n",
            "resources:\n  # why\n  - base # beside\nnamespace: n1\n",
        ),
        (
            "bases:\n# why\n- base # beside\nresources:\n- web.yaml\n",
            "resources:\n- web.yaml\n# why\n- base # beside\n",
        ),
        (
            "resources: [web.yaml]\n# all\ncommonLabels:\n  # team\n  a: b # beside\nimageTags: [{name: web, newTag: v2}]\n",
            "resources: [web.yaml]\n# all\nlabels:\n- includeSelectors: true\n  pairs:\n    # team\n    a: b # beside\nimages: [{name: web, newTag: v2}]\n",
        ),
        (
            "resources: [web.yaml]\npatchesStrategicMerge:\n  # size\n  - two.yaml # beside\n",
            "resources: [web.yaml]\npatches:\n  # size\n  - path: two.yaml # beside\n",
        ),
    ];
    for (before, after) in cases {
        let (outcome, text) = fixed(&with(&format!("# head\n{before}# tail\n")), "");
        outcome.succeeds().never_says("warning");
        assert_eq!(text, format!("# head\n{TYPE}{after}# tail\n"));
    }
}

#[test]
fn patches_keep_their_effect() {
    let text = format!(
        "resources: [web.yaml]\npatchesStrategicMerge: [two.yaml]\npatches:\n- path: three.yaml\n{LATE_PATCH}"
    );
    let (outcome, text) = fixed(&with(&text), "");
    outcome.succeeds();
    assert!(text.contains("patches:\n- path: two.yaml\n- path: three.yaml\n- target:"), "{text}");
    assert!(text.contains("|- # late") && !text.contains("patchesJ") && !text.contains("patchesS"));
}

#[test]
fn a_patch_that_must_come_after_the_labels_is_left() {
    for kind in ["Kustomization", "Component"] {
        let text =
            format!("kind: {kind}\nresources: [web.yaml]\ncommonLabels: {{a: b}}\n{LATE_PATCH}");
        let (outcome, text) = fixed(&with(&text), "");
        outcome.succeeds().says("`patchesJson6902` is left as it is");
        assert!(text.contains(LATE_PATCH) && text.contains("includeSelectors"), "{text}");
    }
}

#[test]
fn the_older_charts_field_is_rewritten_as_kustomize_rewrites_it() {
    let pair = with(
        "helmChartInflationGenerator:\n- chartName: web # ours\n  chartHome: mine\n  values: v.yaml\n",
    );
    pair.caulk("edit fix").succeeds();
    let expected =
        "helmCharts:\n- name: web # ours\n  valuesFile: v.yaml\nhelmGlobals:\n  chartHome: mine\n";
    assert_eq!(pair.read(FILE), format!("{TYPE}{expected}"));
}

fn with_vars(arguments: &str) -> Pair {
    let pair = with(
        "resources: [web.yaml, base]\nnamePrefix: p-\nvars:
# the map
- name: MAP
  objref: {apiVersion: v1, kind: ConfigMap, name: a}
- name: IMAGE
  objref: {apiVersion: apps/v1, kind: Deployment, name: web}
  fieldref: {fieldPath: 'spec.template.spec.containers[0].image'}
",
    );
    pair.write("web.yaml", &DEPLOYMENT.replace("'web:1'", &format!("'web:1', args: {arguments}")));
    pair
}

#[test]
fn vars_become_replacements_and_no_other_file_changes() {
    let pair = with_vars("[$(MAP), --map=$(MAP), 'a/$(IMAGE)/$(MAP)', $(OTHER)]");
    let (outcome, text) = fixed(&pair, " --vars");
    outcome.succeeds();
    assert!(
        text.contains("replacements:\n# the map\n- source:") && !text.contains("vars"),
        "{text}"
    );
    assert!(pair.read("web.yaml").contains("--map=$(MAP)"));
}

#[test]
fn vars_that_no_replacement_can_stand_for_are_refused() {
    for (arguments, words) in
        [("['a-$(MAP).b']", "web.yaml:8"), ("['$(MAP)-$(IMAGE)']", "differently")]
    {
        let pair = with_vars(arguments);
        let before = pair.read(FILE);
        let (outcome, text) = fixed(&pair, " --vars");
        outcome.fails().says(words);
        assert_eq!(text, before);
    }
}
