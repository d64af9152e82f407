use caulk_template::{MissingKey, Options};

use crate::{attempt, failure, text};

#[test]
fn actions_blocks_and_definitions_render() {
    for (template, expected) in [
        ("a  {{- .name -}} \n b{{/* gone */}}", "awebb"),
        (
            "{{ .labels }} {{ .ips }} {{ 1e6 }} {{ 0x10 }}",
            "map[app:shop tier:front] [a b] 1e+06 16",
        ),
        ("{{ if eq .port 1 }}a{{ else if gt .port 1 }}b{{ else }}c{{ end }}", "b"),
        ("{{ with .none }}a{{ else with .name }}{{ . }}{{ end }}", "web"),
        ("{{ range $k, $v := .labels }}{{ $k }}={{ $v }},{{ end }}", "app=shop,tier=front,"),
        ("{{ range 9 }}{{ if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}", "012"),
        ("{{ $x := 1 }}{{ if true }}{{ $x = 2 }}{{ $x := 3 }}{{ end }}{{ $x }}", "2"),
        (r#"{{ template "t" .name }}{{ define "t" }}<{{ $ }}>{{ end }}"#, "<web>"),
        (r#"{{ or .none .name (fail "never") | printf "%-5q|" }}"#, r#""web"|"#),
        (r#"{{ $_ := set .labels "a" 1 }}{{ .labels.a }}"#, "1"),
        (
            r#"{{ semverCompare ">=1.26" "v1.34.3" }} {{ .gone | default 5 | quote }}"#,
            r#"true "5""#,
        ),
    ] {
        assert_eq!(text(template), expected, "{template}");
    }
}

#[test]
fn a_missing_key_is_what_the_mode_says() {
    let outcome = |missing_key, template| {
        attempt(template, &Options { missing_key, ..Options::default() }).ok()
    };
    let printed = Some("<no value>".to_owned());
    assert_eq!(outcome(MissingKey::NoValue, "{{ .gone.deeper }}"), printed);
    assert_eq!(outcome(MissingKey::NoValue, "{{ .none.deeper }}"), None);
    assert_eq!(outcome(MissingKey::Zero, "{{ .gone }}"), printed);
    assert_eq!(outcome(MissingKey::Zero, "{{ .gone.deeper }}"), None);
    assert_eq!(outcome(MissingKey::Zero, "{{ (.gone).deeper }}"), printed);
    assert_eq!(outcome(MissingKey::Error, "{{ .none }}"), printed);
    assert_eq!(outcome(MissingKey::Error, "{{ .gone }}"), None);
}

#[test]
fn errors_name_the_place_the_cause_and_the_cure() {
    for (template, expected) in [
        ("\n{{ .name | uper }}", "t.tmpl:2:12: unknown function `uper`"),
        ("{{ .name | quot }}", "did you mean `quote`"),
        ("\n\n{{ if .name }}", "t.tmpl:3:4: this `if` is never closed (add `{{ end }}`)"),
        ("{{ .etcd-dir }}", "t.tmpl:1:9: unexpected '-' in an action (for a key with a dash"),
        ("{{ $a := 1 }}{{ $b }}", "t.tmpl:1:17: the variable `$b` is not declared here"),
        ("{{ trim .port }}", "t.tmpl:1:4: trim: expected a string, found an int (convert it"),
        ("{{ .name.x }}", "t.tmpl:1:10: cannot take `.x` from a string"),
        ("{{ template `a` }}{{ define `a` }}\n{{ fail `no` }}{{ end }}", "t.tmpl:2:4: fail: no"),
        ("{{ .name", "t.tmpl:1:1: this action never ends"),
    ] {
        let message = failure(template);
        assert!(message.contains(expected), "{message}");
    }
}
