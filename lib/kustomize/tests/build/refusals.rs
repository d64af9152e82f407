//! Where errors point, and input that must not hang or exhaust the build.

use caulk_kustomize::{Diagnostic, Kustomizer, Limits, Memory, Options};

use crate::{TOP, build};

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata: {k: a-b}\n";

fn places(error: &Diagnostic) -> Vec<String> {
    let place = |span: String| span.rsplit_once(':').unwrap().0.to_owned();
    error.labels.iter().map(|label| place(label.span.to_string())).collect()
}

fn with_few_nodes(files: &Memory) -> Diagnostic {
    let mut limits = Limits::default();
    limits.nodes.value = 10_000;
    Kustomizer::new(Options { limits, ..Options::default() }).build(files, "top").unwrap_err()
}

#[test]
fn an_error_gives_its_line_and_the_chain_that_led_there() {
    let error = build(&[
        (TOP, "namespace: a\nresources:\n- ../middle\n"),
        ("middle/kustomization.yaml", "components: [../part]\n"),
        ("part/kustomization.yaml", "kind: Component\n\n\nresources: [r.yaml]\n"),
        ("part/r.yaml", "apiVersion: v1\nkind: Service\n"),
    ])
    .unwrap_err();
    assert_eq!(error.message, "this Service has no `metadata.name`");
    let chain = ["part/r.yaml:2", "part/kustomization.yaml:4", "middle/kustomization.yaml:1"];
    assert_eq!(places(&error), [&chain[..], &["top/kustomization.yaml:3"]].concat());
}

#[test]
fn a_fault_in_an_inline_patch_is_shown_at_its_line_in_the_kustomization() {
    let top = "resources: [r.yaml]\npatches:\n- target: {name: a}\n  patch: |\n    \
               - {op: add, path: /x, value: 1}\n    - {op: remove, path: /y}\n";
    let error = build(&[(TOP, top), ("top/r.yaml", MAP)]).unwrap_err();
    assert_eq!(error.message, "ConfigMap `a`: in `/y`, there is nothing at `y`");
    assert_eq!(places(&error)[0], "top/kustomization.yaml:6");
}

#[test]
fn slips_are_met_with_advice() {
    let elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: b}}";
    for (field, advice) in [
        ("namePrefx: a", "did you mean `namePrefix`?"),
        ("patches: [{path: p.yaml}]", "there is a ConfigMap `a` with `apiVersion: v1`"),
        ("configMapGenerator: [{name: a}]", "add `behavior: merge`"),
        ("bases: [r.yaml]", "this file is reached twice"),
        ("bases: [../outside.yaml]", "LoadRestrictionsNone"),
        ("bases: [.]", "makes a cycle"),
        ("bases: [missing]", "top/missing does not exist"),
    ] {
        let top = format!("resources: [r.yaml]\n{field}\n");
        let files =
            [(TOP, &*top), ("top/r.yaml", MAP), ("top/p.yaml", elsewhere), ("outside.yaml", MAP)];
        let error = build(&files).unwrap_err();
        assert!(error.to_string().contains(advice), "{error}");
        assert!(places(&error).contains(&"top/kustomization.yaml:2".to_owned()), "{error}");
    }
}

#[test]
fn a_long_chain_of_bases_ends_at_the_limit() {
    let link = |number| {
        (format!("{number}/kustomization.yaml"), format!("resources: [../{}]", number + 1))
    };
    let error =
        Kustomizer::default().build(&(0..200).map(link).collect::<Memory>(), "0").unwrap_err();
    assert!(error.to_string().contains("CAULK_MAX_INCLUDES"), "{error}");
}

#[test]
fn what_doubles_at_each_step_ends_at_the_limit() {
    let twice =
        |n| (format!("{n}/kustomization.yaml"), format!("resources: [../{0}, ../{0}]", n + 1));
    let mut bases: Memory = (0..60).map(twice).collect();
    bases.insert("60/kustomization.yaml", "resources: []");
    bases.insert(TOP, "resources: [../0]");
    let error = Kustomizer::default().build(&bases, "top").unwrap_err();
    assert!(error.to_string().contains("CAULK_MAX_REPEATED_INCLUDES"), "{error}");

    let copies: String =
        (0..60).map(|n| format!("{{op: copy, from: /data, path: /data/k{n}}},")).collect();
    let growth = "{source: {name: a, fieldPath: data.k}, targets: [{select: {name: a}, \
                  fieldPaths: [data.k], options: {delimiter: '-', index: -1}}]},";
    let changed = |field: String| {
        Memory::from_iter([
            (TOP, format!("resources: [r.yaml]\n{field}")),
            ("top/r.yaml", MAP.into()),
        ])
    };
    let patch = changed(format!("patches: [{{target: {{name: a}}, patch: '[{copies}]'}}]"));
    for files in [patch, changed(format!("replacements: [{}]", growth.repeat(60)))] {
        let error = with_few_nodes(&files);
        assert!(error.to_string().contains("CAULK_MAX_NODES"), "{error}");
    }
}
