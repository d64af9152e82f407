//! Whatever the quick reader takes, the parser reads as the very same trees.

use caulk_base::{Limits, Source};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::super::{Builder, Repeats, with_parser};
use crate::Node;

/// Each has what the reader must not give up on.
const USUAL: &[&str] = &[
    "# A comment.\napiVersion: v1\nkind: Pod  # Another.\nmetadata:\n  name: a b\n  empty:\n",
    "---\n---\n# Nothing.\n---  # Something.\n\"a\": 'it''s'\n'b': \"\\\"\\n\\\\\"\n---",
    "args:\n- --flag=a:b\n-  c#d\n- - e\n  - :80\nitems:\n    - f: 1\n      g:\n      - é\n",
    "a: []\nb: { }\nc: [d, \"e\" , {f: [g h], 'i': -1}, ]  # j\n",
    "a: b\n  c\n\n  - d  \ne:\n  f\n  g\nh: 'i  \n\n  j\n  k'\nl: \"m\\\n  \\ n\n  o\"\n",
    "a: |\n  b\n   \tc\n\n  # d\n # e\nf: |-  # g\n\n    h\n\ni: |+\n j\n\n\nk: |\n  l",
    "- >\n  a\n  b\n\n  c\n    d\n  e\n- f: >-\n    g\n    h\n  i: 1\n",
    "a: |2-\n\n    b\n  c\nd:\n- |1\n  e\n",
    "<<: {a: 1}\nb: 2\nb: 3\n",
];

/// Pieces that mean something to YAML.
const PIECES: &[&str] = &[
    "", " ", " ", "  ", "\n", "\n", "\n ", "\n  ", "\n   ", "\t", "\r", "a", "a: ", ":", ": ", "-",
    "- ", "#", " #", "'", "\"", "\\", "[", "]", "{", "}", ",", "&a ", "*a", "!t ", "|", ">", "+",
    "2", "%", "?", "? ", "@", "`", "---", "\n---\n", "...", "é", "\u{a0}", "\u{85}", "\u{2028}",
    "\u{feff}", "\u{1b}",
];

/// All that a tree holds, where its equality looks only at the data.
fn details(node: &Node) -> String {
    let entries = node.as_mapping().into_iter().flat_map(|it| it.entries());
    let items = node.as_sequence().into_iter().flatten();
    let parts: Vec<_> = entries.flat_map(<[_; 2]>::from).chain(items).map(details).collect();
    let place = node.span().map(caulk_base::Span::range);
    let own = (node.describe(), node.text(), node.style(), node.tag(), place);
    format!("{own:?}[{}]", parts.join(", "))
}

/// Whether the quick reader takes the text. If it does, the parser must agree.
fn is_taken(text: &str) -> bool {
    let (source, limits) = (Source::new("file", text), Limits::default());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let builder = Builder::new(&source, &limits, Repeats::LastWins(&mut ours));
    let Some(quick) = super::read(text, builder) else { return false };
    let parsed = with_parser(&source, &limits, Repeats::LastWins(&mut theirs));
    let all = |documents: &[Node]| documents.iter().map(details).collect::<Vec<_>>();
    assert_eq!(Ok(all(&quick)), parsed.map(|it| all(&it)).map_err(|it| it.to_string()), "{text:?}");
    assert_eq!(format!("{ours:?}"), format!("{theirs:?}"), "{text:?}");
    true
}

#[test]
fn the_usual_ways_to_write_a_manifest_are_taken() {
    for text in USUAL {
        assert!(is_taken(text), "{text:?}");
    }
}

#[test]
fn a_key_is_taken_only_as_long_as_the_parser_allows() {
    for layout in ["KEY: 1", "a: {KEY: 1}"] {
        assert!(is_taken(&layout.replace("KEY", &"k".repeat(1000))));
        assert!(!is_taken(&layout.replace("KEY", &"k".repeat(1025))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_altered_manifest_is_read_alike_or_left(
        text in select(USUAL),
        edits in vec((any::<Index>(), 0..4_usize, select(PIECES)), 1..5),
    ) {
        let mut text = text.to_owned();
        for (place, removed, piece) in edits {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + removed), piece);
            is_taken(&text);
        }
    }

    #[test]
    fn any_value_is_read_alike_or_left(
        lead in select(&["", "a: ", "- ", "a:\n  - b: ", "a: |\n ", "a: \"", "a: [", "a: {b: "][..]),
        pieces in vec(select(PIECES), 0..8),
        tail in select(&["", "\n", "\nz: 1\n", "\"\n", "]\n", "}\n"][..]),
    ) {
        is_taken(&[lead, &pieces.concat(), tail].concat());
    }
}
