use caulk_yaml::{Node, emit, emit_all};

use crate::{documents, node};

#[test]
fn parsed_text_comes_back_as_typed() {
    let text = "a: 007\nb: '1.10'\nc: \"x\"\nd: yes\ne:\nf: ~\ng: |\n  one\n\n  two\nh:\n- i: []\n  \
                j: !!binary aGk=\n- - {}\n  - !local\n    k: v\n---\nsecond\n";
    assert_eq!(emit_all(&documents(text).unwrap()), text);
}

#[test]
fn a_tag_keeps_its_escapes() {
    for tag in
        ["!a%20b", "!a%0Ab:", "!%21a%2C", "!!a%25", "!<a,%3E%C3%A9>", "!<tag:yaml.org,2002:>"]
    {
        let text = format!("{tag} x\n");
        assert_eq!(emit(&node(&text)), text);
    }
}

#[test]
fn flow_style_becomes_block_style() {
    assert_eq!(emit(&node("{a: [1, {b: c}], d: {e: f}}")), "a:\n- 1\n- b: c\nd:\n  e: f\n");
}

#[test]
fn made_strings_are_quoted_where_any_version_reads_another_type() {
    let others =
        "on y NO null ~ 007 089 1.10 1e3 1e999 0x1F 1_000 12:30 2001-12-14 .inf << = - a: *x";
    for text in others.split(' ').chain(["", " a", "a #b", "a: b"]) {
        assert_eq!(emit(&Node::string(text)), format!("\"{text}\"\n"));
    }
    for text in ["nginx:1.25", "10.0.0.1", "--flag=x", "5m", "a b", "é", "inf"] {
        assert_eq!(emit(&Node::string(text)), format!("{text}\n"));
    }
}

#[test]
fn a_key_too_long_for_a_parser_to_look_past_is_marked() {
    let tree = Node::sequence([Node::mapping([("k".repeat(2000), node("[a, {b: c}]"))])]);
    assert_eq!(node(&emit(&tree)), tree);
}

#[test]
fn kubernetes_style_sorts_keys_naturally_and_folds_long_lines() {
    let long = "word ".repeat(17) + "end";
    let tree = node(&format!("{{a10: ['on', 1.0, 0x10], a2: '{long}', _b: {{c: \"x\\ny\"}}}}"));
    let folded = "word ".repeat(15) + "word\n  word end";
    let expected = format!("_b:\n  c: |-\n    x\n    y\na2: {folded}\na10:\n- \"on\"\n- 1\n- 16\n");
    assert_eq!(caulk_yaml::emit_as_kubernetes(&tree), expected);
}
