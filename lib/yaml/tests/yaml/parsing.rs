use caulk_base::{Diagnostic, Limit, Limits, Source};
use caulk_yaml::{Node, Style, emit, from_node, merge, parse};

use crate::{documents, node};

fn refusal(text: &str) -> String {
    documents(text).unwrap_err().to_string()
}

#[test]
fn nodes_keep_place_style_tag_and_text_through_a_merge() {
    let mut base = node("a:\n  é: 007\n  b: old\n");
    let overlay = parse(&Source::new("o.yaml", "\na: {b: !x 'new'}"), &Limits::default()).unwrap();
    merge(&mut base, &overlay[0]);
    let [kept, set] = ["é", "b"].map(|key| base.get("a").unwrap().get(key).unwrap());
    assert_eq!(kept.span().unwrap().to_string(), "f.yaml:2:6");
    assert_eq!((kept.as_str(), kept.style()), (Some("007"), Style::Plain));
    assert_eq!(set.span().unwrap().to_string(), "o.yaml:2:11");
    assert_eq!((set.span().unwrap().text(), set.tag()), ("'new'", Some("!x")));
}

#[test]
fn empty_documents_are_null_and_comments_are_none() {
    let nulls: Vec<bool> =
        documents("---\n---\na\n---\n").unwrap().iter().map(Node::is_null).collect();
    assert_eq!(nulls, [true, false, true]);
    assert!(documents("# nothing\n").unwrap().is_empty());
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_sources_beat_later() {
    let tree =
        node("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2, w: 2}\n- {x: 0, <<: [*a, *b], w: 0, '<<': q}");
    assert_eq!(emit(&tree.as_sequence().unwrap()[2]), "x: 0\ny: 1\nz: 2\nw: 0\n'<<': q\n");
    assert!(refusal("<<: 3").contains("`<<` merges mappings, found a number"));
}

#[test]
fn changing_an_alias_leaves_its_anchor_alone() {
    let mut tree = node("a: &a {x: 1}\nb: *a");
    tree.get_mut("b").unwrap().insert("x", Node::plain("2"));
    assert_eq!(tree, node("{a: {x: 1}, b: {x: 2}}"));
}

#[test]
fn a_repeated_key_names_both_places() {
    let error = Diagnostic::from(documents("a: 1\nb: 2\n'a': 3\n").unwrap_err());
    let lines: Vec<usize> = error.labels.iter().map(|label| label.span.line()).collect();
    assert_eq!(lines, [3, 1]);
    assert_eq!(error.message, "the key `a` is given twice (first on line 1)");
}

#[test]
fn common_slips_get_their_line_and_advice() {
    for (text, line, advice) in [
        ("a:\n\tb: 1\n", 2, "no tabs"),
        ("a: 1\nb: {{ .Values.b }}\n", 2, "`{{` opens a mapping"),
        ("a: 1\nb: {{ .x }}:{{ .y }}\n", 2, "`{{` opens a mapping"),
        ("a: 1\nb: *.example.com\n", 2, "put it in quotes"),
        ("a: 1\nb: @x\n", 2, "in quotes"),
        ("a: 1\nb: %x\n", 2, "in quotes"),
        ("a: 1\nb: “x: y”\n", 2, "curly quotes"),
        ("a:\n\u{a0}\u{a0}b: 1\n", 2, "no-break"),
        ("a:\n  b: 1\n\u{a0}\u{a0}c: 1\n", 3, "no-break"),
        ("a: b: c\n", 1, "holds `: `"),
        ("a: \"C:\\Users\"\n", 1, "backslash"),
        ("a: 'open\n", 1, "close the quote"),
        ("a: &x [*x]\n", 1, "cannot hold itself"),
    ] {
        let error = refusal(text);
        assert!(error.starts_with(&format!("f.yaml:{line}:")), "{text:?}: {error}");
        assert!(error.contains(advice), "{text:?}: {error}");
    }
}

#[test]
fn nesting_is_bounded_in_every_form() {
    let flow = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    assert!(documents(&flow(256)).is_ok());
    let chain: String = (1..300).map(|n| format!("- &a{n} [*a{}]\n", n - 1)).collect();
    for text in
        [flow(257), "[".repeat(1_000_000), "- ".repeat(100_000), format!("- &a0 x\n{chain}")]
    {
        assert!(refusal(&text).contains("CAULK_MAX_NESTING"));
    }
}

#[test]
fn the_deepest_tree_that_a_setting_allows_fits_the_stack() {
    let defaults = Limits::default();
    let limits = Limits { nesting: Limit { value: usize::MAX, ..defaults.nesting }, ..defaults };
    let nested =
        |levels| parse(&Source::new("f", "{a: ".repeat(levels) + &"}".repeat(levels)), &limits);
    let tree = nested(1000).unwrap().remove(0);
    let mut merged = tree.clone();
    merge(&mut merged, &tree);
    assert_eq!(emit(&merged).lines().count(), 1000);
    assert_eq!(from_node::<Node>(&tree).unwrap().value, merged);
    assert!(nested(1001).unwrap_err().to_string().contains("cannot go higher"));
}

#[test]
fn alias_bombs_are_refused() {
    let level = |n: usize| format!("- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let many = format!("- &a0 x\n{}", (1..30).map(level).collect::<String>());
    let long = format!("- &a0 {}\n{}", "x".repeat(100_000), (1..5).map(level).collect::<String>());
    for text in [many, long] {
        assert!(refusal(&text).contains("CAULK_MAX_NODES"));
    }
}

#[test]
fn a_large_mapping_is_read_merged_and_emptied() {
    let text: String = (0..50_000).map(|n| format!("k{n}: {n}\n")).collect();
    let mut tree = node(&text);
    let copy = tree.clone();
    merge(&mut tree, &copy);
    for n in 0..49_999 {
        assert_eq!(tree.remove(&format!("k{n}")).unwrap().as_str(), Some(&*n.to_string()));
    }
    assert_eq!(emit(&tree), "k49999: 49999\n");
}

#[test]
fn an_allowed_repeat_wins_with_a_warning() {
    let source = Source::new("f.yaml", "a: {x: 1}\nb: 2\na: {y: 3}\n");
    let mut warnings = Vec::new();
    let read = caulk_yaml::parse_allowing_repeats(&source, &Limits::default(), &mut warnings);
    assert_eq!(read.unwrap(), [node("{a: {y: 3}, b: 2}")]);
    let [warning] = warnings.as_slice() else { panic!("{warnings:?}") };
    assert!(warning.to_string().starts_with("f.yaml:3:1: the key `a` is given twice"), "{warning}");
}

#[test]
fn the_text_that_a_tag_directive_repeats_counts_as_nodes() {
    let start = format!("%TAG !e! tag:{}\n--- ", "a".repeat(1000));
    let mut limits = Limits::default();
    limits.nodes.value = 1000;
    for items in
        ["!e!a x,".repeat(100), "!e!a [],".repeat(100), format!("&a !e!a [],{}", "*a,".repeat(100))]
    {
        let error =
            parse(&Source::new("f.yaml", format!("{start}[{items}]")), &limits).unwrap_err();
        assert!(error.to_string().contains("CAULK_MAX_NODES"), "{error}");
    }
}
