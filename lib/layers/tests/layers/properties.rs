//! What holds for any parts and any values.

use caulk_base::{Source, Span};
use caulk_layers::{Lists, Overrides, Typing, assign, merge_values, split};
use caulk_yaml::{Node, emit, merge};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::memory::{load, loaded, yaml};

fn text_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

/// Few keys, so that layers collide.
fn mapping(scalars: &'static [&'static str]) -> impl Strategy<Value = Node> {
    let entries = |value: BoxedStrategy<Node>| {
        prop::collection::vec((select(&["a", "b", "c"][..]), value), 0..4).prop_map(Node::mapping)
    };
    let value = select(scalars).prop_map(Node::plain).prop_recursive(3, 16, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Node::sequence),
            entries(inner)
        ]
    });
    entries(value.boxed())
}

const SCALARS: &[&str] = &["0", "1", "false", "x"];
const WITH_NULL: &[&str] = &["0", "1", "false", "null"];

fn laid(lower: &Node, upper: &Node, lists: Lists) -> Node {
    let mut merged = lower.clone();
    merge_values(&mut merged, upper, lists);
    merged
}

/// Whether `merged` has every scalar of `upper` that is not null, in the same place.
fn holds(merged: &Node, upper: &Node) -> bool {
    let has = |ours: Option<&Node>, theirs| ours.is_some_and(|ours| holds(ours, theirs));
    match (upper.as_mapping(), upper.as_sequence()) {
        (Some(entries), _) => entries.iter().all(|(key, value)| has(merged.get(key), value)),
        (_, Some(items)) => (0..items.len())
            .all(|at| has(merged.as_sequence().and_then(|list| list.get(at)), &items[at])),
        _ => upper.is_null() || merged == upper,
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn parts_lose_nothing_and_know_their_place(
        text in text_of(&["---", "\n", "\n---\n", "\r\n---\r\n", "-", " ", "é", "a: 1"]),
    ) {
        let source = Source::decode("file", text.as_bytes()).unwrap();
        let parts = split(&source);
        let texts: Vec<&str> = parts.iter().map(|part| part.text()).collect();
        prop_assert_eq!(texts.join("\n---\n"), text.replace("\r\n", "\n"));
        let mut start = 0;
        for part in &parts {
            prop_assert!(!part.text().contains("\n---\n"));
            let origin = Span::new(part, 0..part.text().len()).origin();
            prop_assert_eq!(origin, Span::new(&source, start..start + part.text().len()));
            start += part.text().len() + "\n---\n".len();
        }
    }

    #[test]
    fn parts_and_bases_are_the_same_merge(layers in prop::collection::vec(mapping(WITH_NULL), 3)) {
        let mut expected = layers[0].clone();
        layers.iter().for_each(|layer| merge(&mut expected, layer));
        let [a, b, c] = [0, 1, 2].map(|at| emit(&layers[at]));
        prop_assert_eq!(&loaded(&[("top", &[&*a, &b, &c].join("---\n"))]).document, &expected);
        let mut based = loaded(&[("top", "bases: [a, b, c]"), ("a", &a), ("b", &b), ("c", &c)]).document;
        based.remove("bases");
        prop_assert_eq!(based, expected);
    }

    #[test]
    fn without_nulls_helmfiles_merge_is_the_plain_one(lower in mapping(SCALARS), upper in mapping(SCALARS)) {
        let mut plain = lower.clone();
        merge(&mut plain, &upper);
        prop_assert_eq!(laid(&lower, &upper, Lists::WithGaps), plain);
    }

    #[test]
    fn later_values_are_all_there_and_once_is_enough(lower in mapping(WITH_NULL), upper in mapping(WITH_NULL)) {
        for lists in [Lists::WithGaps, Lists::ByPosition] {
            let merged = laid(&lower, &upper, lists);
            prop_assert!(holds(&merged, &upper));
            prop_assert!(lower.as_mapping().unwrap().keys().all(|key| merged.get(key).is_some()));
            prop_assert_eq!(laid(&merged, &upper, lists), merged);
        }
    }

    #[test]
    fn no_assignment_panics(text in text_of(&["a", ".", "[", "]", "1", "=", ",", "\\", "\"", "é"])) {
        for typing in [Typing::Guessed, Typing::Strings] {
            let mut values = yaml("{}");
            prop_assert!(assign(&mut values, &text, typing).is_err() || values.as_mapping().is_some());
        }
    }

    #[test]
    fn hcl_gives_a_value_or_names_its_file(text in text_of(&[
        "\"", "${", "%{", "}", "{", "[", "]", "(", ")", "for ", "x", " in ", "if ", "endif", ":", "?",
        "1", ".", "*", "-", ",", "=", "~", "\\", "é", "\n", "<<-E\n", "\nE\n", " ", "hv.a", "max", "/*",
    ])) {
        let hcl = format!("values {{\n a = {text}\n}}");
        match load(&[("top", "values: [v.hcl]"), ("v.hcl", &hcl)], "default", &Overrides::default()) {
            Ok(loaded) => prop_assert!(loaded.environment.merged().get("a").is_some()),
            Err(error) => prop_assert!(caulk_base::Diagnostic::from(error).to_string().starts_with("v.hcl:")),
        }
    }
}
