//! Expands the rules of `grammar.txt`, whose head explains them.

use std::collections::HashMap;

use caulk_base::{Limits, Source};
use fastrand::Rng;

use crate::judge::Files;

/// An object that a patch or a selector may name.
#[derive(Clone, Default)]
pub(crate) struct Known {
    pub(crate) api: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) namespace: String,
}

pub(crate) struct Writer {
    pub(crate) random: Rng,
    pub(crate) files: Files,
    /// The folder that new files go to.
    pub(crate) folder: String,
    pub(crate) object: Known,
    rules: HashMap<&'static str, String>,
}

impl Writer {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rules: Vec<(&str, String)> = Vec::new();
        for line in include_str!("grammar.txt").lines().filter(|line| !line.starts_with('#')) {
            match (line.split_once(" ="), rules.last_mut()) {
                (_, Some((_, text))) if line.starts_with(' ') => text.push_str(&line[1..]),
                (Some((name, text)), _) => rules.push((name, text.trim().to_owned())),
                _ => {}
            }
        }
        let (files, folder, object) = Default::default();
        Self {
            random: Rng::with_seed(seed),
            files,
            folder,
            object,
            rules: rules.into_iter().collect(),
        }
    }

    pub(crate) fn expand(&mut self, text: &str) -> String {
        let Some(at) = text.find(['<', '«', '‹', '@', '%']) else { return text.to_owned() };
        let mark = text[at..].chars().next().unwrap();
        let rest = &text[at + mark.len_utf8()..];
        let (made, rest) = match mark {
            '@' | '%' => {
                let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '-');
                let (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
                (self.named(mark, name), rest)
            }
            _ => {
                let (parts, rest) = enclosed(rest);
                let chosen = self.random.choice(parts).unwrap();
                let inner = self.expand(chosen);
                (self.wrapped(mark, inner), rest)
            }
        };
        [&text[..at], &made, &self.expand(rest)].concat()
    }

    fn named(&mut self, mark: char, name: &str) -> String {
        match (mark, name) {
            ('%', "api") => self.object.api.to_owned(),
            ('%', "kind") => self.object.kind.to_owned(),
            ('%', "name") => self.object.name.clone(),
            ('%', "folder") => self.folder.clone(),
            ('%', "ns") => format!("{:?}", self.object.namespace),
            // As in the digest of an image.
            (_, "sha256") => "@sha256".to_owned(),
            _ => self.expand(&self.rules[name].clone()),
        }
    }

    fn wrapped(&mut self, mark: char, inner: String) -> String {
        match mark {
            '«' => self.file(&in_blocks(&inner)),
            '‹' => serde_json::to_string(&in_blocks(&inner)).unwrap(),
            _ => inner,
        }
    }

    /// Writes a file, and gives its name.
    pub(crate) fn file(&mut self, text: &str) -> String {
        let name = format!("f{}.yaml", self.files.len());
        self.files.insert(format!("{}/{name}", self.folder), text.to_owned());
        name
    }
}

/// The choices up to the bracket that closes them, and what follows it.
fn enclosed(text: &str) -> (Vec<&str>, &str) {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices() {
        match c {
            '<' | '«' | '‹' => depth += 1,
            '>' | '»' | '›' if depth > 0 => depth -= 1,
            '|' | '>' | '»' | '›' if depth == 0 => {
                parts.push(&text[start..at]);
                start = at + c.len_utf8();
                if c != '|' {
                    return (parts, &text[start..]);
                }
            }
            _ => {}
        }
    }
    panic!("a bracket is not closed in: {text}");
}

/// Flow style, rewritten as people write it.
pub(crate) fn in_blocks(flow: &str) -> String {
    let parsed = caulk_yaml::parse(&Source::new("generated", flow), &Limits::default());
    caulk_yaml::emit(&parsed.unwrap_or_else(|error| panic!("{error} in: {flow}"))[0])
}
