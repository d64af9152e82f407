//! Properties that hold for generated trees and texts.

use caulk_yaml::{Node, emit, emit_all, merge, to_node};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{documents, node};

/// Pieces that mean something to YAML, to be joined at random.
const PIECES: &[&str] = &[
    "a", "b", "0", "1", ".", "e", " ", "  ", "\n", "\n", "\t", "\r", ":", ": ", "-", "- ", "#",
    "'", "\"", "\\", "[", "]", "{", "}", ",", "&a ", "*a", "!t ", "|", ">", "%", "? ", "~", "<<",
    "---", "...", "yes", "null", "é", "😀", "\u{a0}", "\u{85}", "\u{2028}", "\u{feff}", "\u{1b}",
];

fn text(pieces: usize) -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..pieces).prop_map(|pieces| pieces.concat())
}

fn tree(key_pieces: usize) -> impl Strategy<Value = Node> {
    let leaf = prop_oneof![
        5 => text(7).prop_map(Node::string),
        1 => any::<i64>().prop_map(|whole| Node::plain(whole.to_string())),
        1 => any::<i32>().prop_map(|eighths| Node::float(f64::from(eighths) / 8.0)),
        1 => select(&["null", "true", "0644"][..]).prop_map(Node::plain),
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 0..4).prop_map(Node::sequence),
            3 => vec((text(key_pieces), inner), 0..5).prop_map(Node::mapping),
        ]
    })
}

fn merged(base: &Node, overlay: &Node) -> Node {
    let mut result = base.clone();
    merge(&mut result, overlay);
    result
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn emitted_trees_read_back_the_same(trees in vec(tree(4), 1..3)) {
        let text = emit_all(&trees);
        let read = documents(&text).unwrap();
        prop_assert_eq!(&read, &trees, "{}", text);
        prop_assert_eq!(emit_all(&read), text);
    }

    #[test]
    fn any_text_is_refused_with_a_place_or_survives_emitting(texts in vec(text(10), 20)) {
        for text in texts {
            match documents(&text) {
                Ok(read) => for tree in read {
                    prop_assert_eq!(node(&emit(&tree)), tree, "{:?}", text);
                },
                Err(error) => prop_assert!(error.span().is_some(), "{:?}", text),
            }
        }
    }

    #[test]
    fn trees_survive_json(tree in tree(4)) {
        let json = serde_json::to_value(&tree).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Node>(&json.to_string()).unwrap(), &tree);
        prop_assert_eq!(to_node(&json).unwrap(), tree);
    }

    #[test]
    fn merging_again_changes_nothing(base in tree(2), overlay in tree(2)) {
        let once = merged(&base, &overlay);
        prop_assert_eq!(&merged(&once, &overlay), &once);
        prop_assert_eq!(merged(&base, &base), base);
    }

    #[test]
    fn each_key_of_a_merge_is_the_merge_of_its_values(base in tree(2), overlay in tree(2)) {
        let result = merged(&base, &overlay);
        let (Some(lower), Some(upper)) = (base.as_mapping(), overlay.as_mapping()) else {
            prop_assert_eq!(result, overlay);
            return Ok(());
        };
        let keys: Vec<&str> =
            lower.keys().chain(upper.keys().filter(|key| !lower.contains_key(key))).collect();
        prop_assert_eq!(&result.as_mapping().unwrap().keys().collect::<Vec<_>>(), &keys);
        for key in keys {
            let expected = match (lower.get(key), upper.get(key)) {
                (Some(old), Some(new)) => Some(merged(old, new)),
                (old, new) => old.or(new).cloned(),
            };
            prop_assert_eq!(result.get(key), expected.as_ref());
        }
    }
}
