//! A list or mapping being read: its keys are checked and its merge keys applied.

use std::sync::Arc;

use caulk_base::Diagnostic;

use super::advice;
use crate::node::Content;
use crate::{Mapping, Node, Style, YamlError};

/// What becomes of a key that a mapping has twice.
pub(super) enum Repeats<'a> {
    Refused,
    LastWins(&'a mut Vec<Diagnostic>),
    FirstWins(&'a mut Vec<Diagnostic>),
}

impl Repeats<'_> {
    /// The same rule, with its warnings kept apart until the text has been read to its end.
    pub(super) fn noting_in<'a>(&self, warnings: &'a mut Vec<Diagnostic>) -> Repeats<'a> {
        match self {
            Self::Refused => Repeats::Refused,
            Self::LastWins(_) => Repeats::LastWins(warnings),
            Self::FirstWins(_) => Repeats::FirstWins(warnings),
        }
    }

    pub(super) fn note(&mut self, more: Vec<Diagnostic>) {
        if let Self::LastWins(warnings) | Self::FirstWins(warnings) = self {
            warnings.extend(more);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Sequence,
    Mapping,
}

pub(super) enum Collection {
    Sequence(Vec<Node>),
    Mapping {
        own: Mapping,
        /// A key that waits for its value, and whether the mapping has it already.
        key: Option<(Node, bool)>,
        /// The value of each `<<`, with the number of entries before it.
        merges: Vec<(usize, Node)>,
    },
}

impl Collection {
    /// `spare` holds empty mappings that have room.
    pub(super) fn new(kind: Kind, spare: &mut Vec<Mapping>) -> Self {
        match kind {
            Kind::Sequence => Self::Sequence(Vec::new()),
            Kind::Mapping => Self::Mapping {
                own: spare.pop().unwrap_or_default(),
                key: None,
                merges: Vec::new(),
            },
        }
    }

    pub(super) fn push(&mut self, node: Node, repeats: &mut Repeats<'_>) -> Result<(), YamlError> {
        match self {
            Self::Sequence(items) => items.push(node),
            Self::Mapping { own, key, merges } => match key.take() {
                None => {
                    let is_repeat = check_key(&node, own, repeats)?;
                    *key = Some((node, is_repeat));
                }
                Some((key, _)) if is_merge_key(&key) => merges.push((own.len(), node)),
                Some((key, false)) => own.push(key, node),
                Some(_) if matches!(repeats, Repeats::FirstWins(_)) => {}
                Some((key, true)) => {
                    if let Some(entry) = own.entry_mut(key.text().unwrap_or_default()) {
                        *entry = (key, node);
                    }
                }
            },
        }
        Ok(())
    }

    pub(super) fn finish(self, spare: &mut Vec<Mapping>) -> Result<Content, YamlError> {
        Ok(match self {
            Self::Sequence(mut items) => {
                items.shrink_to_fit();
                Content::Sequence(Arc::new(items))
            }
            Self::Mapping { mut own, merges, .. } => {
                let fitted = own.take_fitted();
                spare.push(own);
                let mapping = if merges.is_empty() { fitted } else { merged(&fitted, &merges)? };
                Content::Mapping(Arc::new(mapping))
            }
        })
    }
}

fn is_merge_key(key: &Node) -> bool {
    key.text() == Some("<<") && key.tag().map_or(key.style == Style::Plain, |tag| tag == "!!merge")
}

/// Returns whether the key is a repeat that is allowed.
fn check_key(key: &Node, mapping: &Mapping, repeats: &mut Repeats<'_>) -> Result<bool, YamlError> {
    let Some(text) = key.text() else {
        let help = key.span().and_then(advice::for_line);
        return Err(YamlError::new(format!("a key must be a scalar, found {}", key.describe()))
            .at(key.span())
            .help(help.unwrap_or("put the key in quotes")));
    };
    let Some((first, _)) = mapping.entry(text).filter(|_| !is_merge_key(key)) else {
        return Ok(false);
    };
    let located = |diagnostic: Diagnostic| {
        diagnostic
            .label(key.span(), "given again here")
            .label(first.span(), "first given here")
            .help("keep one of them; if a new document starts here, put `---` before it")
    };
    let message = format!("the key `{text}` is given twice");
    match repeats {
        Repeats::FirstWins(warnings) => {
            warnings.push(located(Diagnostic::warning(message + ", and the first is used")));
            Ok(true)
        }
        Repeats::LastWins(warnings) => {
            warnings.push(located(Diagnostic::warning(message + ", and the last is used")));
            Ok(true)
        }
        Repeats::Refused => {
            let line = first.span().map(|span| format!(" (first on line {})", span.line()));
            Err(located(Diagnostic::error(message + &line.unwrap_or_default())).into())
        }
    }
}

/// The mapping's own keys win wherever they stand, and an earlier source wins over a later one.
fn merged(own: &Mapping, merges: &[(usize, Node)]) -> Result<Mapping, YamlError> {
    let mut result = Mapping::default();
    let mut entries = own.entries();
    let mut taken = 0;
    for (position, sources) in merges {
        for (key, value) in entries.by_ref().take(position - taken) {
            result.push(key.clone(), value.clone());
        }
        taken = *position;
        for source in sources.as_sequence().unwrap_or(std::slice::from_ref(sources)) {
            let mapping = source.as_mapping().ok_or_else(|| {
                YamlError::new(format!("`<<` merges mappings, found {}", source.describe()))
                    .at(source.span())
                    .help("write `<<: *name`, where `&name` stands before a mapping")
            })?;
            for (text, (key, value)) in mapping.keys().zip(mapping.entries()) {
                if !own.contains_key(text) && !result.contains_key(text) {
                    result.push(key.clone(), value.clone());
                }
            }
        }
    }
    entries.for_each(|(key, value)| result.push(key.clone(), value.clone()));
    Ok(result)
}
