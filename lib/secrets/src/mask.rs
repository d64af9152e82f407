//! Hides known secret values in any text that is about to be shown.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::Diagnostic;
use caulk_yaml::{Node, Scalar, Version};

pub const HIDDEN: &str = "********";

/// Hiding every `1` or `no` would make a text unreadable, and guard nothing.
const SHORTEST_HIDDEN: usize = 4;

#[derive(Default)]
pub struct Mask(Mutex<Known>);

#[derive(Default)]
struct Known {
    forms: BTreeSet<String>,
    /// Made anew after a form is added.
    finder: Option<Arc<AhoCorasick>>,
}

impl Mask {
    /// From now on hides each line of `value`, and the value in base64 or between quotes.
    pub fn add(&self, value: &str) {
        if value.len() < SHORTEST_HIDDEN || ["true", "false"].contains(&value) {
            return;
        }
        let escaped = serde_json::Value::from(value).to_string();
        let whole = [escaped[1..escaped.len() - 1].to_owned(), BASE64_STANDARD.encode(value)];
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_HIDDEN);
        let lines = lines.flat_map(|line| [line.to_owned(), line.replace('\'', "''")]);
        let mut known = self.known();
        for form in whole.into_iter().chain(lines) {
            if known.forms.insert(form) {
                known.finder = None;
            }
        }
    }

    /// Adds each string and number of a tree.
    pub fn add_tree(&self, node: &Node) {
        match node.scalar(Version::V1_2) {
            Some(Scalar::Null | Scalar::Bool(_)) => {}
            Some(_) => self.add(node.text().unwrap_or_default()),
            None => {
                let values = node.as_mapping().into_iter().flatten().map(|(_, value)| value);
                let items = node.as_sequence().unwrap_or_default();
                values.chain(items).for_each(|child| self.add_tree(child));
            }
        }
    }

    pub fn finds(&self, text: &str) -> bool {
        self.finder().is_some_and(|finder| finder.is_match(text))
    }

    /// The stretches of `text` that it would hide.
    pub fn found_in(&self, text: &str) -> Vec<String> {
        let Some(finder) = self.finder() else { return Vec::new() };
        finder.find_overlapping_iter(text).map(|found| text[found.range()].to_owned()).collect()
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(finder) = self.finder() else { return text.into() };
        // Matches come in the order of their ends. Those that touch are hidden as one.
        let mut stretches: Vec<(usize, usize)> = Vec::new();
        for found in finder.find_overlapping_iter(text) {
            let mut start = found.start();
            while let Some((earlier, _)) = stretches.pop_if(|(_, end)| *end >= start) {
                start = start.min(earlier);
            }
            stretches.push((start, found.end()));
        }
        if stretches.is_empty() {
            return text.into();
        }
        let (mut shown, mut from) = (String::new(), 0);
        for (start, end) in stretches {
            shown.extend([&text[from..start], HIDDEN]);
            from = end;
        }
        (shown + &text[from..]).into()
    }

    /// Hides values in its words, and quotes no text that holds one.
    pub fn diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if diagnostic.labels.iter().any(|label| self.finds(label.span.source().text())) {
            diagnostic = crate::without_quotes(diagnostic);
        }
        let texts = diagnostic.labels.iter_mut().map(|label| &mut label.text);
        for text in texts.chain([&mut diagnostic.message]).chain(&mut diagnostic.help) {
            *text = self.hide(text).into_owned();
        }
        diagnostic
    }

    fn finder(&self) -> Option<Arc<AhoCorasick>> {
        let mut known = self.known();
        if known.finder.is_none() && !known.forms.is_empty() {
            known.finder = AhoCorasick::new(&known.forms).ok().map(Arc::new);
        }
        known.finder.clone()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use caulk_base::{Source, Span};
    use proptest::prelude::*;

    use super::*;

    fn mask(values: &[&str]) -> Mask {
        let mask = Mask::default();
        values.iter().for_each(|value| mask.add(value));
        mask
    }

    #[test]
    fn a_value_is_hidden_in_each_form() {
        let mask = mask(&["it's \"hush\"", "first line\n  second line", "no"]);
        let text = r#"'it''s "hush"' "it's \"hush\"" aXQncyAiaHVzaCI= no second line"#;
        assert_eq!(mask.hide(text), r#"'********' "********" ******** no ********"#);
    }

    #[test]
    fn values_that_overlap_leave_nothing_of_either() {
        assert_eq!(mask(&["abcdef", "defghi", "bcde"]).hide("<abcdefghi>"), "<********>");
    }

    #[test]
    fn an_error_quotes_no_text_that_holds_a_value() {
        let source = Source::new("values.yaml", "a: 1\nb: hush\n");
        let error = Diagnostic::error("hush is wrong").at(&Span::new(&source, 0..1));
        let shown = mask(&["hush"]).diagnostic(error);
        assert!(shown.labels.is_empty());
        assert!(shown.message.starts_with("values.yaml:1") && !shown.message.contains("hush"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            cases: 64,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_value_survives(values in prop::collection::vec("[abé]{4,6}", 1..4), text in "[abé ]{0,40}") {
            let values: Vec<&str> = values.iter().map(String::as_str).collect();
            let text = text + &values.concat();
            let shown = mask(&values).hide(&text);
            prop_assert!(values.iter().all(|value| !shown.contains(value)));
        }
    }
}
