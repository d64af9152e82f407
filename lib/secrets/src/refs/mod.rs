//! Values written as `ref+BACKEND://PATH?OPTIONS#/KEY`, which are read as vals reads them.

mod backends;
mod envsubst;
mod reference;
mod vault;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use caulk_base::Diagnostic;
use caulk_yaml::Node;
use regex::Regex;

use self::reference::Reference;
use crate::Secrets;

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?:secret)?ref\\+([0-9A-Za-z_-]+://)").expect("a pattern that the tests compile")
});

pub fn has_reference(text: &str) -> bool {
    text.contains("ref+") && OPENING.is_match(text)
}

/// What has been read, by folder and reference. A program runs once, and Vault is asked once.
#[derive(Default)]
pub(crate) struct Cache {
    answers: Mutex<HashMap<(PathBuf, String), Arc<Node>>>,
    vault: vault::Sessions,
}

pub(crate) struct Resolver<'a> {
    pub(crate) secrets: &'a Secrets,
    pub(crate) folder: &'a Path,
}

impl Resolver<'_> {
    pub(crate) fn tree(&self, node: &mut Node) -> Result<(), Diagnostic> {
        if let Some(text) = node.as_str().filter(|text| has_reference(text)) {
            let value = self.value(text).map_err(|error| error.at(node.span()))?;
            *node = value.with_span(node.span().cloned());
        } else if let Some(items) = node.as_sequence_mut() {
            items.iter_mut().try_for_each(|item| self.tree(item))?;
        } else if let Some(mapping) = node.as_mapping_mut() {
            mapping.iter_mut().try_for_each(|(_, value)| self.tree(value))?;
            // `ref+…: {}` stands for the keys of the mapping that it refers to.
            let splices =
                mapping.iter().filter(|(key, it)| has_reference(key) && it.as_mapping().is_some());
            for key in splices.map(|(key, _)| key.to_owned()).collect::<Vec<_>>() {
                let span = mapping.remove(&key).and_then(|value| value.span().cloned());
                let spliced = self.text(&key).and_then(|text| self.parse(&key, text));
                let spliced = spliced.map_err(|error| error.at(&span))?;
                self.secrets.mask.add_tree(&spliced);
                for (name, value) in spliced.as_mapping().into_iter().flatten() {
                    mapping.insert(name, value.clone().with_span(span.clone()));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn text(&self, text: &str) -> Result<String, Diagnostic> {
        scalar_text(&self.value(text)?)
    }

    /// A text that is one reference and nothing else keeps the type of what it refers to.
    fn value(&self, text: &str) -> Result<Node, Diagnostic> {
        let mut resolved = String::new();
        let mut rest = text;
        while let Some((before, reference)) = split_at_reference(rest) {
            let (value, after) = self.leading(reference, 0)?;
            if rest.len() == text.len() && before.is_empty() && after.is_empty() {
                return Ok(value);
            }
            resolved.extend([before, &scalar_text(&value)?]);
            rest = after;
        }
        Ok(Node::string(resolved + rest))
    }

    /// The value of the reference that `text` starts with, and the text after it.
    ///
    /// A reference ends at a `+`, a space or a line's end, and may hold other references.
    fn leading<'t>(&self, text: &'t str, depth: usize) -> Result<(Node, &'t str), Diagnostic> {
        self.secrets.settings.limits.nesting.check(depth)?;
        let mut address = String::new();
        let mut rest = text;
        let after = loop {
            let end = rest.find(['+', ' ', '\n']).unwrap_or(rest.len());
            match split_at_reference(rest).filter(|(_, it)| rest.len() - it.len() == end + 1) {
                Some((before, inner)) => {
                    let (value, after) = self.leading(inner, depth + 1)?;
                    address.extend([before, &scalar_text(&value)?]);
                    rest = after;
                }
                None => {
                    let (own, after) =
                        rest.split_at(rest[..end].trim_end_matches(['"', ',']).len());
                    address.push_str(own);
                    break after.strip_prefix('+').unwrap_or(after);
                }
            }
        };
        // A query may hold a password.
        let shown = text[..text.len() - after.len()].split('?').next().unwrap_or_default();
        let value = self.look_up(&address).map_err(|error| error.context(format!("ref+{shown}")));
        Ok((value.map_err(|error| self.secrets.mask.diagnostic(error))?, after))
    }

    fn look_up(&self, address: &str) -> Result<Node, Diagnostic> {
        let (place, fragment) = address.split_once('#').unwrap_or((address, ""));
        let reference = Reference::parse(place);
        let keys = fragment.trim_start_matches('/');
        if !["echo", "env", "envsubst"].contains(&reference.backend) {
            self.secrets.settings.refuse_if_confined()?;
        }
        let answer = if keys.is_empty() {
            self.cached(place.to_owned(), || self.whole(&reference))?
        } else {
            self.cached(format!("{place}#"), || self.document(&reference))?
        };
        // Only the value is copied, since each of many references may name one key of a large file.
        let mut value = &*answer;
        for key in keys.split('/').filter(|key| !key.is_empty()) {
            let key = caulk_fetch::percent_decode(key);
            value = value.get(&key).ok_or_else(|| {
                let known = value.as_mapping().into_iter().flat_map(|mapping| mapping.keys());
                let error = Diagnostic::error(format!("there is no key `{key}`"));
                error.help(caulk_base::did_you_mean(&key, known))
            })?;
        }
        if reference.backend != "echo" {
            self.secrets.mask.add_tree(value);
        }
        Ok(value.clone())
    }

    fn cached(
        &self,
        address: String,
        read: impl FnOnce() -> Result<Node, Diagnostic>,
    ) -> Result<Arc<Node>, Diagnostic> {
        let mut answers = self.secrets.cache.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.folder.to_owned(), address);
        match answers.get(&key) {
            Some(answer) => Ok(Arc::clone(answer)),
            None => Ok(Arc::clone(answers.entry(key).or_insert(Arc::new(read()?)))),
        }
    }
}

/// What stands before the first `ref+`, and what follows it.
fn split_at_reference(text: &str) -> Option<(&str, &str)> {
    let found = OPENING.captures(text)?;
    Some((&text[..found.get(0)?.start()], &text[found.get(1)?.start()..]))
}

fn scalar_text(value: &Node) -> Result<String, Diagnostic> {
    value.text().map(|_| value.as_str().unwrap_or_default().to_owned()).ok_or_else(|| {
        Diagnostic::error(format!("a reference in a text gives {}", value.describe()))
            .help("name one value, as in `#/db/password`")
    })
}
