//! `--selector`: which releases a command is about.

use std::collections::BTreeMap;
use std::str::FromStr;

use caulk_base::Diagnostic;

/// Tests of labels, all of which a release must pass.
#[derive(Clone)]
pub(crate) struct Selector(Vec<Test>);

#[derive(Clone)]
struct Test {
    label: String,
    value: String,
    is_equal: bool,
}

impl Selector {
    pub(crate) fn parse_all(texts: &[String]) -> Result<Vec<Self>, Diagnostic> {
        texts.iter().map(|text| text.parse()).collect()
    }

    pub(crate) fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|test| (labels.get(&test.label) == Some(&test.value)) == test.is_equal)
    }

    /// Whether the two want different values of one label.
    pub(crate) fn contradicts(&self, other: &Self) -> bool {
        let differ = |a: &Test, b: &Test| {
            a.is_equal && b.is_equal && a.label == b.label && a.value != b.value
        };
        self.0.iter().any(|ours| other.0.iter().any(|theirs| differ(ours, theirs)))
    }
}

impl FromStr for Selector {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let is_word = |word: &str| {
            !word.is_empty()
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "_./+-".contains(c))
        };
        let test = |text: &str| {
            let (left, value) = text.split_once('=').unwrap_or_default();
            let label = left.strip_suffix('!').unwrap_or(left);
            if is_word(label) && is_word(value) {
                return Ok(Test {
                    label: label.into(),
                    value: value.into(),
                    is_equal: label == left,
                });
            }
            Err(Diagnostic::error(format!("`{text}` is no selector"))
                .help("write LABEL=VALUE or LABEL!=VALUE, with commas and no spaces between them"))
        };
        text.split(',').map(test).collect::<Result<_, _>>().map(Self)
    }
}
