//! Finds the values of `image` keys. It reads lines rather than YAML, so that it also sees into
//! templates, and into manifests that lie inside a ConfigMap.

const KEY: &str = "image";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Value<'a> {
    /// The line is counted from 1.
    pub(super) line: usize,
    pub(super) text: &'a str,
}

pub(super) fn image_values(text: &str) -> Vec<Value<'_>> {
    let lines: Vec<&str> = text.lines().map(without_comment).collect();
    let mut values = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut read_up_to = 0;
        for (start, _) in line.match_indices(KEY) {
            let Some(key) = Key::at(line, start).filter(|_| start >= read_up_to) else { continue };
            let (text, length) = match without_anchor(key.rest) {
                "" | "|" | "|-" | ">" | ">-" => (on_next_line(&lines[index + 1..]), 0),
                rest => scalar(rest),
            };
            read_up_to = start + length;
            // Keys such as `sandbox_image` name images, and keys such as `use_image` do not.
            let is_likely = key.is_exact
                || text.contains([':', '/']) && text.parse::<caulk_image::Reference>().is_ok();
            if is_likely && !matches!(text, "" | "null" | "~" | "true" | "false") {
                values.push(Value { line: index + 1, text });
            }
        }
    }
    values
}

struct Key<'a> {
    is_exact: bool,
    /// What follows its colon.
    rest: &'a str,
}

impl<'a> Key<'a> {
    /// The key that ends in the `image` at `start`, unless that is just a word in some text.
    fn at(line: &'a str, start: usize) -> Option<Self> {
        let after = &line[start + KEY.len()..];
        let unquoted = after.strip_prefix(['"', '\'']);
        let rest = unquoted.unwrap_or(after).trim_start().strip_prefix(':')?;
        let is_separated = unquoted.is_some() || rest.is_empty() || rest.starts_with([' ', '\t']);
        let before_key =
            line[..start].trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
        let lead = before_key.trim_end_matches(['"', '\'']).trim_end();
        let starts_entry =
            lead.ends_with(['{', '[', ',']) || lead.bytes().rev().all(|it| b"- \t".contains(&it));
        (is_separated && starts_entry)
            .then(|| Self { is_exact: before_key.len() == start, rest: rest.trim_start() })
    }
}

fn without_comment(line: &str) -> &str {
    let code = if line.trim_start().starts_with('#') { "" } else { line };
    // On a line of JSON or flow style, a `#` may be inside a string.
    if code.contains('{') { code } else { code.split(" #").next().unwrap_or_default() }.trim_end()
}

fn without_anchor(text: &str) -> &str {
    match text.strip_prefix(['&', '!']) {
        Some(anchored) => anchored.split_once(' ').map_or("", |(_, rest)| rest.trim_start()),
        None => text,
    }
}

/// The scalar that `text` starts with, and how much of `text` it takes. A collection gives none.
fn scalar(text: &str) -> (&str, usize) {
    let value = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split(quote).next(),
        Some('{' | '[') if !text.starts_with("{{") => None,
        _ => {
            let plain = text.split([',', '}', ']', '#']).next().unwrap_or_default();
            Some(if plain.contains('{') { text } else { plain })
        }
    };
    (value.unwrap_or_default().trim(), value.map_or(0, str::len))
}

/// The value on the line after a key, if it is a single word. Anything else there is a collection
/// or the next key.
fn on_next_line<'a>(following: &[&'a str]) -> &'a str {
    let next =
        following.iter().map(|line| line.trim()).find(|line| !line.is_empty()).unwrap_or_default();
    let is_word = !next.contains(' ') && !next.ends_with(':') && !next.starts_with(['-', '.']);
    if is_word { scalar(next).0 } else { "" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn found(text: &str) -> Vec<&str> {
        image_values(text).into_iter().map(|value| value.text).collect()
    }

    #[test]
    fn every_way_of_writing_a_value_is_read() {
        for text in [
            "image: a/b:1",
            "  - image: 'a/b:1'  # pinned",
            "- {name: x, image: a/b:1, args: [x]}",
            r#"{"note":"a #1","image":"a/b:1"}"#,
            "image: &web a/b:1",
            "image: >-\n\n  a/b:1\nname: x",
            "image:\n  \"a/b:1\"",
            "data:\n  pod.yaml: |\n    - image: a/b:1",
            "sandbox_image: a/b:1",
        ] {
            assert_eq!(found(text), ["a/b:1"], "{text}");
        }
        assert_eq!(found("image: {{ .repo }}/b:1"), ["{{ .repo }}/b:1"]);
        assert_eq!(found("image: my-image:1"), ["my-image:1"]);
    }

    #[test]
    fn other_uses_of_the_word_are_passed_over() {
        for text in [
            "# image: a/b:1",
            "name: x # image: a/b:1",
            "description: the image: a/b:1",
            "image:\n  repository: a/b\n  tag: 1",
            "image:\n  properties:",
            "image:\n---",
            "image: {repository: a/b}",
            "image: null",
            "use_image: always",
            "imagePullPolicy: Always",
            "- my-image:1",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_hides_an_image_on_a_later_line(noise in "(image|[:\"' {}\\[,#&>é\n-]){0,20}") {
            let text = format!("{noise}\n- image: a/b:1\n");
            prop_assert_eq!(found(&text).pop(), Some("a/b:1"));
        }
    }
}
