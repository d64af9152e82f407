//! Where things are in the text: comments, and the entries and items of collections.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use caulk_base::Source;
use caulk_yaml::{Node, Style};

/// An entry of a mapping, or an item of a list.
#[derive(Clone)]
pub(super) struct Part<'a> {
    /// From its key or dash to the end of its value.
    pub(super) range: Range<usize>,
    /// Just after its colon or dash.
    pub(super) body: usize,
    pub(super) key: Option<&'a Node>,
    pub(super) value: &'a Node,
}

pub(super) struct Layout<'a> {
    source: &'a Arc<Source>,
    pub(super) text: &'a str,
    /// Each from its `#` to the end of its line.
    pub(super) comments: Vec<Range<usize>>,
    /// Scalars and bracketed collections, in which indentation starts nothing. None overlap.
    opaque: Vec<Range<usize>>,
    /// How far the file's first list stands in from its key.
    pub(super) list_indent: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn of(source: &'a Arc<Source>, tree: &Node) -> Self {
        let text = source.text();
        let comments = Vec::new();
        let opaque = Vec::new();
        let mut layout = Self { source, text, comments, opaque, list_indent: 0 };
        let scalars = layout.outermost(tree, |node| node.text().is_some());
        layout.opaque =
            layout.outermost(tree, |node| node.text().is_some() || node.style() == Style::Flow);
        let mut end = 0;
        for (start, _) in text.match_indices('#') {
            let follows_space = text[..start].chars().next_back().is_none_or(char::is_whitespace);
            if start >= end && follows_space && holding(&scalars, start).is_none() {
                end = layout.line_end(start);
                layout.comments.push(start..end);
            }
        }
        let lists = tree.as_mapping().into_iter().flat_map(|it| it.entries());
        let mut lists =
            lists.filter(|(_, it)| it.style() == Style::Block && it.as_sequence().is_some());
        let dash =
            lists.next().and_then(|(key, _)| Some(layout.first_part(layout.after_colon(key)?)));
        layout.list_indent = dash.map_or(0, |dash| layout.column(dash).min(8));
        layout
    }

    fn outermost(&self, tree: &Node, is_wanted: fn(&Node) -> bool) -> Vec<Range<usize>> {
        let mut pending = vec![tree];
        let mut found = Vec::new();
        while let Some(node) = pending.pop() {
            if is_wanted(node) {
                found.extend(self.range(node).filter(|_| !node.is_null()));
            } else if let Some(mapping) = node.as_mapping() {
                pending.extend(mapping.entries().flat_map(<[&Node; 2]>::from));
            } else {
                pending.extend(node.as_sequence().unwrap_or_default());
            }
        }
        found.sort_by_key(|range| (range.start, usize::MAX - range.end));
        found.dedup_by(|later, earlier| later.start < earlier.end);
        found
    }

    /// Where a node was written, if that was in this text.
    pub(super) fn range(&self, node: &Node) -> Option<Range<usize>> {
        node.span().filter(|span| Arc::ptr_eq(span.source(), self.source)).map(|span| span.range())
    }

    /// A place on the line that a node starts on. For a block of text, that is its `|`.
    pub(super) fn origin(&self, node: &Node) -> Option<usize> {
        let start = self.range(node)?.start;
        let is_block = matches!(node.style(), Style::Literal | Style::Folded);
        Some(if is_block { self.content_end(start).saturating_sub(1) } else { start })
    }

    /// Whether the value stands in the part itself, and not where an alias leads.
    pub(super) fn is_written_out(&self, part: &Part<'_>) -> bool {
        self.range(part.value).is_some_and(|value| value.start >= part.body)
    }

    /// The parts of the indented collection in `within`, less what it has from merge keys.
    pub(super) fn parts<'n>(&self, node: &'n Node, within: Range<usize>) -> Option<Vec<Part<'n>>> {
        let first = self.first_part(within.start);
        let column = self.column(first);
        let is_list = node.as_sequence().is_some();
        let lines = self.text.get(first..within.end)?.match_indices('\n');
        let later = lines.map(|(newline, _)| first + newline + 1 + column).filter(|&start| {
            let is_blank = |text: &str| text.bytes().all(|byte| byte == b' ');
            self.text.get(start - column..start).is_some_and(is_blank)
                && start < within.end
                && self.next_token(start) == start
                && holding(&self.opaque, start).is_none_or(|range| range.start == start)
                && self.is_dash(start) == is_list
        });
        let starts: Vec<usize> = [first].into_iter().chain(later).collect();
        let limits = starts.iter().skip(1).copied().chain([within.end]);
        let ranges =
            starts.iter().zip(limits).map(|(&start, limit)| start..self.content_end(limit));
        if let Some(items) = node.as_sequence() {
            let part = |(range, value): (Range<usize>, _)| Part {
                body: range.start + 1,
                range,
                key: None,
                value,
            };
            return (items.len() == starts.len()).then(|| ranges.zip(items).map(part).collect());
        }
        let placed = |entry: (&'n Node, &'n Node)| Some((self.range(entry.0)?.start, entry));
        let entries: BTreeMap<usize, _> = node.as_mapping()?.entries().filter_map(placed).collect();
        let parts = ranges.filter_map(|range| {
            let (&at, &(key, value)) = entries.range(range.clone()).next()?;
            let is_own = at == range.start || self.text[range.start..].starts_with(['&', '!']);
            Some(Part {
                body: self.after_colon(key).filter(|_| is_own)?,
                range,
                key: Some(key),
                value,
            })
        });
        Some(parts.collect())
    }

    pub(super) fn after_colon(&self, key: &Node) -> Option<usize> {
        let colon = self.next_token(self.range(key)?.end);
        self.text[colon..].starts_with(':').then_some(colon + 1)
    }

    /// Passes over the anchor and the tag of the collection itself, which end their line.
    fn first_part(&self, from: usize) -> usize {
        let start = self.next_token(from);
        let line = &self.text[start..self.line_end(start)];
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        if !line.is_empty() && words.all(|word| word.starts_with(['&', '!'])) {
            return self.next_token(self.line_end(start));
        }
        start
    }

    fn is_dash(&self, at: usize) -> bool {
        let rest = self.text[at..].strip_prefix('-');
        rest.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
    }

    /// The first place from `at` on that is neither white space nor comment.
    pub(super) fn next_token(&self, mut at: usize) -> usize {
        loop {
            at = self.text.len() - self.text[at..].trim_ascii_start().len();
            match holding(&self.comments, at) {
                Some(comment) => at = comment.end,
                None => return at,
            }
        }
    }

    /// Where the text before `at` ends, less white space and comments.
    pub(super) fn content_end(&self, mut at: usize) -> usize {
        loop {
            at = self.text[..at].trim_ascii_end().len();
            match at.checked_sub(1).and_then(|last| holding(&self.comments, last)) {
                Some(comment) => at = comment.start,
                None => return at,
            }
        }
    }

    /// The comment that ends the line of `at`, by its number.
    pub(super) fn comment_beside(&self, at: usize) -> Option<usize> {
        self.comments.binary_search_by_key(&self.line_end(at), |comment| comment.end).ok()
    }

    /// The lines of comment that stand directly over the line of `at`, by their numbers.
    pub(super) fn comments_above(&self, at: usize) -> Range<usize> {
        let mut line = self.line_start(at);
        let end = self.comments.partition_point(|comment| comment.end < line);
        let above = self.comments[..end].iter().rev().take_while(|comment| {
            let touches = comment.end + 1 == line && self.starts_line(comment.start);
            line = self.line_start(comment.start);
            touches
        });
        end - above.count()..end
    }

    pub(super) fn line_start(&self, at: usize) -> usize {
        self.text.as_bytes()[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
    }

    pub(super) fn line_end(&self, at: usize) -> usize {
        let rest = &self.text.as_bytes()[at..];
        at + rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len())
    }

    pub(super) fn next_line(&self, at: usize) -> usize {
        self.text.len().min(self.line_end(at) + 1)
    }

    pub(super) fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    pub(super) fn starts_line(&self, at: usize) -> bool {
        self.text.as_bytes()[self.line_start(at)..at].iter().all(u8::is_ascii_whitespace)
    }
}

/// `ranges` are in order, and do not overlap.
fn holding(ranges: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    ranges.get(ranges.partition_point(|range| range.end <= at)).filter(|range| range.start <= at)
}
