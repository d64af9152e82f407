//! Numbers, dates and keys that YAML reads otherwise than people mean them.

use crate::{TOP, build, warnings};

#[test]
fn a_tag_that_looks_like_a_number_keeps_its_digits() {
    let pod = "{kind: Pod, metadata: {name: a}, spec: {containers: [{image: \"app:1\"}]}}";
    let top = "{resources: [r.yaml], images: [{name: app, newTag: 1.10}]}";
    let output = build(&[(TOP, top), ("top/r.yaml", pod)]).unwrap().to_yaml();
    assert!(output.contains("- image: app:1.10\n"), "{output}");
}

#[test]
fn a_key_that_is_a_number_becomes_a_string() {
    let object = "{kind: ConfigMap, metadata: {name: a}, data: {9000: \"ns/svc:80\"}}";
    let output = build(&[(TOP, "resources: [r.yaml]"), ("top/r.yaml", object)]).unwrap().to_yaml();
    assert!(output.contains("  \"9000\": ns/svc:80\n"), "{output}");
}

#[test]
fn scalars_change_as_in_kustomize_with_a_warning_where_meaning_is_lost() {
    let cases = [
        ("a", "yes", "\"yes\"", false),
        ("b", "\"on\"", "\"on\"", false),
        ("c", "0644", "420", true),
        ("d", "1.10", "1.1", true),
        ("e", "2024-01-02", "\"2024-01-02T00:00:00Z\"", true),
        ("f", "\"${X}\"", "${X}", false),
        ("g", "12e3", "12000", true),
        ("h", "1:30", "\"1:30\"", false),
        ("i", "12345678901234567890123", "1.2345678901234568e+22", true),
        ("defaultMode", "0644", "420", false),
    ];
    for (key, typed, written, warns) in cases {
        let object = format!("kind: Thing\nmetadata: {{name: a}}\n{key}: {typed}\n");
        let output = build(&[(TOP, "resources: [r.yaml]"), ("top/r.yaml", &object)]).unwrap();
        assert!(output.to_yaml().contains(&format!("{key}: {written}\n")), "{}", output.to_yaml());
        let places: Vec<_> =
            warnings(&output).iter().map(|it| it.starts_with("top/r.yaml:3:")).collect();
        assert_eq!(places, if warns { vec![true] } else { vec![] }, "{typed}");
    }
}
