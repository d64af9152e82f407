//! Finds what a template derived from a secret, by rendering with a decoy and comparing the
//! results.

use std::collections::{HashMap, HashSet};

/// Another text of the same shape, so that a template can do to it what it did before.
pub fn decoy(text: &str) -> String {
    let next = |c: char| match c {
        '9' => '1',
        'z' => 'a',
        'Z' => 'A',
        _ if c.is_ascii_alphanumeric() => char::from(c as u8 + 1),
        _ if c.is_ascii() => c,
        _ => 'x',
    };
    let other = |line: &str| match line.chars().map(next).collect::<String>() {
        same if same == line && !line.is_empty() => same + "x",
        other => other,
    };
    text.split('\n').map(other).collect::<Vec<_>>().join("\n")
}

/// The lines of `text` that `other` lacks, each without the words that stand at the start and at the
/// end of the line that `other` has in its place.
pub fn differences(text: &str, other: &str) -> Vec<String> {
    let lines: HashSet<&str> = other.lines().collect();
    let is_aligned = text.lines().count() == other.lines().count();
    // Where lines were added or removed, lines are paired by their keys.
    let by_key: HashMap<&str, &str> = other.lines().map(|line| (key_of(line), line)).collect();
    let mut in_order = other.lines().filter(|_| is_aligned);
    let mut counterpart = |line| in_order.next().or_else(|| by_key.get(key_of(line)).copied());
    let pairs = text.lines().map(|line| (line, counterpart(line).unwrap_or_default()));
    let own = pairs.filter(|(line, _)| !lines.contains(line));
    own.map(|(line, counterpart)| without_common_ends(line, counterpart).trim().to_owned())
        .collect()
}

fn key_of(line: &str) -> &str {
    &line[..line.find(['=', ':']).map_or(0, |end| end + 1)]
}

/// Strips the words that both lines share at each end. It cuts only between words, since two hashes
/// may start alike by chance.
fn without_common_ends<'a>(line: &'a str, counterpart: &str) -> &'a str {
    let is_gap = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    let same = line.bytes().zip(counterpart.bytes()).take_while(|(a, b)| a == b).count();
    let line = &line[line.as_bytes()[..same].iter().rposition(is_gap).map_or(0, |gap| gap + 1)..];
    let same =
        line.bytes().rev().zip(counterpart.bytes().rev()).take_while(|(a, b)| a == b).count();
    let end = line.len() - same;
    &line[..line.as_bytes()[end..].iter().position(is_gap).map_or(line.len(), |gap| end + gap)]
}
