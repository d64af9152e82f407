//! The names of container images in manifests, wherever they stand.
//!
//! The text is YAML or JSON, or a template of either. The search also sees into the files that a
//! ConfigMap holds, and into command lines.

mod names;
mod outline;
mod pieces;
mod scope;
mod search;
mod words;

use std::ops::Range;

/// A place where a text names a container image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    /// What stands at `span`: the name, or only its repository if it is given in pieces.
    pub text: &'a str,
    /// The bytes of `text` in the searched text.
    pub span: Range<usize>,
    /// The line is counted from 1.
    pub line: usize,
    pub certainty: Certainty,
    /// The whole name, which is always a valid one.
    pub name: String,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The app needs the image.
    Certain,
    /// It looks like an image's name, but may be something else, or an image that never runs.
    Doubtful,
}

/// How a name is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    Whole,
    /// The tag or digest is a value of its own.
    Pieces {
        /// The span of the value that is put before the repository, with a `/` between. Several
        /// mentions may share it, as they do Istio's `hub`.
        registry: Option<Range<usize>>,
    },
}

/// An `image` whose value only stands for a name, such as `{{ .Image }}` or `auto`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder<'a> {
    pub text: &'a str,
    pub line: usize,
}

/// The mentions in a text. They are in order, and never overlap.
pub fn find(text: &str) -> Vec<Mention<'_>> {
    find_with_placeholders(text).0
}

pub fn find_with_placeholders(text: &str) -> (Vec<Mention<'_>>, Vec<Placeholder<'_>>) {
    let mut hits = search::hits(text);
    // An alias leads to its anchor's value a second time.
    hits.sort_by_key(|hit| (hit.span.start, hit.name.is_none(), hit.certainty));
    let (mut mentions, mut placeholders) = (Vec::new(), Vec::new());
    let (mut line, mut last) = (1, 0..0);
    for search::Hit { span, certainty, name, form } in hits {
        if span.start < last.end {
            continue;
        }
        line += text[last.start..span.start].matches('\n').count();
        last = span.clone();
        let text = &text[span.clone()];
        match name {
            Some(name) => mentions.push(Mention { text, span, line, certainty, name, form }),
            None => placeholders.push(Placeholder { text, line }),
        }
    }
    (mentions, placeholders)
}
