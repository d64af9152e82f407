//! Plain layering: the later value wins, and keeps its place.

use caulk_layers::{LoadError, Overrides, Typing, assign};

use crate::memory::{failure, load, loaded, yaml};

#[test]
fn a_later_false_null_or_list_wins() {
    let loaded = loaded(&[
        ("top", "bases: [base]\nspec: {wait: false, n: 0, l: [~, 9]}\nvalues: [{l: [~, 9]}]"),
        ("base", "spec: {wait: true, n: 2, l: [1, 2, 3], kept: 1}\nvalues: [{l: [1, 2, 3]}]"),
    ]);
    assert_eq!(loaded.document.get("spec"), Some(&yaml("{wait: false, n: 0, l: [~, 9], kept: 1}")));
    assert_eq!(loaded.environment.merged(), yaml("l: [~, 9]"));
}

#[test]
fn a_base_names_files_from_its_own_folder_and_sees_the_bases_before_it() {
    let loaded = loaded(&[
        ("top", "bases: [common/first, second.gotmpl]"),
        ("common/first", "bases: [inner]"),
        ("common/inner", "values: [v.yaml]"),
        ("common/v.yaml", "zone: a"),
        ("second.gotmpl", "zone: {{ .Values.zone }}"),
    ]);
    assert_eq!(loaded.document.get("zone"), Some(&yaml("a")));
}

#[test]
fn a_value_knows_the_line_that_wrote_it() {
    let top =
        "bases: [base]\n---\n{{ range until 3 }}\nk{{ . }}: 1\n{{ end }}\nown: {{ 2 }}\nlast: 3";
    let document = loaded(&[("top.gotmpl", top), ("base", "\nfirst: 1\nown: 1")]).document;
    let place = |key| document.get(key).unwrap().span().unwrap().to_string();
    let places = ["base:2:8", "top.gotmpl:4:11", "top.gotmpl:6:9", "top.gotmpl:7:7"];
    assert_eq!(["first", "k2", "own", "last"].map(place), places);
}

#[test]
fn overrides_win_even_over_the_last_part() {
    let mut assigned = yaml("{}");
    assign(&mut assigned, "l[1]=x", Typing::Guessed).unwrap();
    let overrides = Overrides { values: Some(yaml("a: given")), assigned: Some(assigned) };
    let files = [("top", "environments: {edge: {values: [{a: own, l: [1, 2, 3]}]}}")];
    let values = load(&files, "edge", &overrides).unwrap().environment.merged();
    assert_eq!(values, yaml("{a: given, l: [1, x, 3]}"));
}

#[test]
fn any_part_may_define_the_environment_and_one_must() {
    let files = [("top", "environments: {a: {}}\n---\nenvironments: {b: {}}")];
    let attempt = |name| load(&files, name, &Overrides::default());
    assert!(attempt("a").is_ok() && attempt("b").is_ok());
    assert!(matches!(attempt("c"), Err(LoadError::UndefinedEnvironment(_))));
}

#[test]
fn what_would_not_end_is_refused() {
    let circle = failure(&[("a", "bases: [d/b]"), ("d/b", "bases: [../a]")]);
    assert!(circle.starts_with("d/b:1:9: a file includes itself: a -> d/b -> a"), "{circle}");

    let long: Vec<_> =
        (0..200).map(|n| (format!("f{n}"), format!("bases: [f{}]", n + 1))).collect();
    let long: Vec<_> = long.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert!(failure(&long).contains("CAULK_MAX_INCLUDES"));

    let itself = r#"{{ $_ := set .Values "me" . }}a: {{ toJson . }}"#;
    assert!(failure(&[("top.gotmpl", itself)]).contains("CAULK_MAX_NESTING"));

    let nested = format!("values {{\n a = {}1\n}}", "[-".repeat(10_000));
    assert!(
        failure(&[("top", "values: [v.hcl]"), ("v.hcl", &nested)]).contains("CAULK_MAX_NESTING")
    );
}

#[test]
fn no_command_runs_where_none_is_provided() {
    assert!(failure(&[("top.gotmpl", r#"a: {{ exec "true" (list) }}"#)]).contains("no command"));
}
