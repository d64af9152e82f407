//! The YAML tree and its three writers.

use caulk_base::{Limits, Source};
use caulk_yaml::{
    Node, Scalar, Version, emit_all, emit_as_helmfile, emit_as_kubernetes, parse,
    parse_allowing_repeats, parse_keeping_first,
};

use crate::low_limits;

pub fn check(input: &[u8]) -> bool {
    let Ok(source) = Source::decode("input", input) else { return false };
    let limits = low_limits();
    let mut warnings = Vec::new();
    let strict = parse(&source, &limits);
    let last_wins = parse_allowing_repeats(&source, &limits, &mut warnings);
    let first_wins = parse_keeping_first(&source, &limits, &mut warnings);
    for error in [&strict, &last_wins, &first_wins].into_iter().filter_map(|it| it.as_ref().err()) {
        assert!(error.span().is_some(), "a refusal has no place: {error}");
    }
    if let Ok(documents) = &strict {
        assert_eq!(last_wins.as_ref().ok(), Some(documents));
        assert_eq!(first_wins.as_ref().ok(), Some(documents));
        assert!(warnings.is_empty(), "{warnings:?}");
    }
    let Ok(documents) = last_wins else { return false };

    let text = emit_all(&documents);
    let read = read_back(&text);
    assert_eq!(read, documents, "{text}");
    assert_eq!(emit_all(&read), text);
    let is_readable = |it: &&Node| !it.text().is_some_and(needs_quotes) && !has_unquoted_key(it);
    documents.iter().filter(is_readable).for_each(check_go_writers);
    true
}

fn check_go_writers(document: &Node) {
    let text = emit_as_kubernetes(document);
    let same = matches!(&read_back(&text)[..], [read] if is_same_to_kubernetes(document, read));
    assert!(same, "{document:?} was written as\n{text}");

    // helmfile writes keys by their value, so `1` and `01` become a repeat.
    let source = Source::new("written", emit_as_helmfile(document));
    let read = parse_allowing_repeats(&source, &Limits::default(), &mut Vec::new());
    assert!(matches!(read.as_deref(), Ok([_])), "{read:?} from\n{}", source.text());
}

fn read_back(text: &str) -> Vec<Node> {
    parse(&Source::new("written", text), &Limits::default())
        .unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// Go's libraries, whose very bytes two writers give, leave these unquoted. At the start of a line
/// one is a merge key, and the other is refused as pasted indentation.
fn needs_quotes(text: &str) -> bool {
    text == "<<"
        || text.starts_with(|c: char| c == '\u{200b}' || c.is_whitespace() && !c.is_ascii())
}

fn has_unquoted_key(node: &Node) -> bool {
    let mut entries = node.as_mapping().into_iter().flat_map(|mapping| mapping.iter());
    entries.any(|(key, item)| needs_quotes(key) || has_unquoted_key(item))
        || node.as_sequence().is_some_and(|items| items.iter().any(has_unquoted_key))
}

/// Kubernetes reads YAML 1.1, and its JSON does not tell a whole float from an integer.
fn is_same_to_kubernetes(ours: &Node, theirs: &Node) -> bool {
    if let (Some(ours), Some(theirs)) = (ours.as_sequence(), theirs.as_sequence()) {
        let mut pairs = ours.iter().zip(theirs);
        return ours.len() == theirs.len() && pairs.all(|(a, b)| is_same_to_kubernetes(a, b));
    }
    if let (Some(ours), Some(theirs)) = (ours.as_mapping(), theirs.as_mapping()) {
        let is_kept = |(key, a)| theirs.get(key).is_some_and(|b| is_same_to_kubernetes(a, b));
        return ours.len() == theirs.len() && ours.iter().all(is_kept);
    }
    match (ours.scalar(Version::V1_1), theirs.scalar(Version::V1_1)) {
        (Some(Scalar::Float(number)), Some(Scalar::Int(whole))) => number == whole as f64,
        (ours, theirs) => ours.is_some() && ours == theirs,
    }
}
