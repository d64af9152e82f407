//! Env files, where kustomize has faults that its users have reported.

use caulk_kustomize::{Diagnostic, Kustomizer, Memory, Output};

use crate::{TOP, build, warnings};

fn from_env(content: impl Into<Vec<u8>>) -> Result<Output, Diagnostic> {
    let mut files = Memory::from_iter([(TOP, "configMapGenerator: [{name: c, envs: [a.env]}]")]);
    files.insert("top/a.env", content);
    Kustomizer::default().build(&files, "top")
}

fn data(output: &Output) -> Vec<(&str, &str)> {
    let data = output.objects[0].node().get("data").unwrap().as_mapping().unwrap();
    data.iter().map(|(key, value)| (key, value.as_str().unwrap())).collect()
}

#[test]
fn the_older_field_joins_the_list_silently() {
    let generator = "configMapGenerator: [{name: c, env: a.env, envs: [b.env]}]";
    let output =
        build(&[(TOP, generator), ("top/a.env", "A=1\n"), ("top/b.env", "B=2\n")]).unwrap();
    assert_eq!(data(&output), [("A", "1"), ("B", "2")]);
    assert_eq!(warnings(&output), [""; 0]);
}

#[test]
fn quotes_and_comments_stay_in_the_value_with_a_warning() {
    let output = from_env("A=\"a b\"\nB='c'\nC=x # note\nD=t  \n").unwrap();
    assert_eq!(data(&output), [("A", "\"a b\""), ("B", "'c'"), ("C", "x # note"), ("D", "t  ")]);
    let said = warnings(&output);
    assert_eq!(said.len(), 4);
    assert!(
        said[0].starts_with("top/a.env:1: the quotes are part of the value of `A`"),
        "{said:?}"
    );
    assert!(said[2].starts_with("top/a.env:3: the text from `#` on"), "{said:?}");
    assert!(said[3].starts_with("top/a.env:4: the space at the end"), "{said:?}");
}

#[test]
fn a_lone_cr_stays_in_the_value_with_a_warning() {
    let output = from_env("A=1\rB=2\r").unwrap();
    assert_eq!(data(&output), [("A", "1\rB=2")]);
    assert!(warnings(&output)[0].starts_with("top/a.env:1: a lone CR"));
}

#[test]
fn a_bare_key_is_empty_with_a_warning() {
    let output = from_env("PATH\n").unwrap();
    assert_eq!(data(&output), [("PATH", "")]);
    assert!(warnings(&output)[0].contains("`PATH` has no `=`"));
}

#[test]
fn a_long_line_loses_nothing() {
    let long = "x".repeat(70_000);
    let output = from_env(format!("A=1\nBIG={long}\nZ=2\n")).unwrap();
    assert_eq!(data(&output), [("A", "1"), ("BIG", &long), ("Z", "2")]);
}

#[test]
fn export_and_spaces_around_the_sign_are_understood() {
    assert_eq!(data(&from_env("export A=1\nB = 2\n").unwrap()), [("A", "1"), ("B", "2")]);
}

#[test]
fn utf_16_is_read() {
    let bytes: Vec<u8> = "\u{feff}A=1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(data(&from_env(bytes).unwrap()), [("A", "1")]);
}

#[test]
fn a_value_over_several_lines_is_refused_at_its_line() {
    let error = from_env("Z=1\nA=\"one\ntwo\"\n").unwrap_err();
    assert_eq!(error.message, "top/a.env:2: the value of `A` goes on over several lines");
}

#[test]
fn a_repeated_key_is_refused_with_both_places() {
    let generator = "configMapGenerator: [{name: c, envs: [a.env, b.env]}]";
    let files = [(TOP, generator), ("top/a.env", "A=1\n"), ("top/b.env", "B=1\nA=2\n")];
    let message = build(&files).unwrap_err().message;
    assert_eq!(message, "the key `A` is given twice: at top/a.env:1 and at top/b.env:2");
}
