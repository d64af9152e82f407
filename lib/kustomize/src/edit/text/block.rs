//! The edits that turn indented collections into their changed forms.

use std::collections::BTreeMap;
use std::ops::Range;

use caulk_yaml::{Node, Style};

use super::flow;
use super::layout::{Layout, Part};
use super::pairing::{Child, are_alike, children, pair};

/// Text to take out, and what comes in its place.
pub(super) struct Edit<'a> {
    pub(super) range: Range<usize>,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    Text(String),
    /// Whole entries or items at a column. The range may start or end within a line.
    Parts {
        children: Vec<Child<'a>>,
        column: usize,
        rewrites: Option<usize>,
    },
}

pub(super) fn edits<'a>(layout: &Layout<'_>, old: &Node, new: &'a Node) -> Vec<Edit<'a>> {
    let mut planner = Planner { layout, edits: Vec::new() };
    let text = layout.text;
    let place = layout.range(old).filter(|_| old.style() != Style::Omitted);
    let start = place.as_ref().map_or(layout.next_token(0), |place| place.start);
    let is_marker = |rest: &str| {
        let after = rest.strip_prefix("---").or_else(|| rest.strip_prefix("..."));
        after.is_some_and(|after| after.chars().next().is_none_or(char::is_whitespace))
    };
    let lines = text[start..].match_indices('\n').map(|(newline, _)| start + newline + 1);
    let end = lines.into_iter().find(|&line| is_marker(&text[line..])).unwrap_or(text.len());
    if let Some((place, changed)) = place.clone().zip(flow::rewrite(layout, old, new)) {
        planner.put(place, changed);
    } else if old.style() != Style::Block {
        let range = place.map_or(end..end, |place| place.start..layout.next_line(place.end));
        planner.put_parts(range, children(new), 0);
    } else if planner.collection(old, new, layout.line_start(start)..end).is_none() {
        planner.put_parts(start..layout.next_line(layout.content_end(end)), children(new), 0);
    }
    planner.edits
}

struct Planner<'l, 'a> {
    layout: &'l Layout<'l>,
    edits: Vec<Edit<'a>>,
}

impl<'a> Planner<'_, 'a> {
    /// Gives `None`, and makes no edit, if the collection must be written anew.
    fn collection(&mut self, old: &Node, new: &'a Node, within: Range<usize>) -> Option<()> {
        let layout = self.layout;
        let parts = layout.parts(old, within).filter(|_| are_alike(old, new))?;
        let column = layout.column(parts.first()?.range.start);
        let mut children = pair(layout, &parts, new);
        if let Some(mapping) = old.as_mapping().filter(|it| it.len() > parts.len()) {
            // A key that comes from a merge key (`<<`) can be overridden, but not removed.
            let is_own =
                |key: &str| parts.iter().any(|part| part.key.and_then(Node::text) == Some(key));
            mapping.keys().all(|key| is_own(key) || new.get(key).is_some()).then_some(())?;
            let as_before =
                |it: &Child<'_>| it.key.and_then(|key| old.get(key.text()?)) == Some(it.value);
            children.retain(|child| child.was.is_some() || !as_before(child));
        }

        // What is new goes before the part of this number, or in its place if that has gone.
        let mut added: BTreeMap<usize, Vec<Child<'a>>> = BTreeMap::new();
        let mut surviving = vec![None; parts.len()];
        let mut next = 0;
        for child in children {
            match child.was {
                Some(index) => (surviving[index], next) = (Some(child), index + 1),
                None => added.entry(next).or_default().push(child),
            }
        }
        // Where the dash of `- key: value` is, once the entries before have gone.
        let mut after_dash = None;
        for (index, part) in parts.iter().enumerate() {
            let start = part.range.start;
            let added = added.remove(&index).unwrap_or_default();
            let is_inline = after_dash == Some(start) || !layout.starts_line(start);
            let from = if is_inline { start } else { layout.line_start(start) };
            let end = layout.next_line(part.range.end);
            match surviving[index] {
                Some(child) => {
                    let at = match index.checked_sub(1) {
                        Some(previous) => layout.next_line(parts[previous].range.end),
                        // A comment above a file's first key describes the file, so it stays in
                        // place.
                        None if is_inline || (column == 0 && part.key.is_some()) => from,
                        None => self.start_of_comments_above(start),
                    };
                    if !added.is_empty() {
                        self.put_parts(at..at, added, column);
                    }
                    self.change(part, child, column, from..end);
                }
                None if is_inline && added.is_empty() => {
                    let next = layout.text.len() - layout.text[end..].trim_ascii_start().len();
                    self.put(start..next, String::new());
                    after_dash = Some(next);
                }
                None => self.put_parts(from..end, added, column),
            }
        }
        let end = layout.next_line(parts.last()?.range.end);
        added.into_values().for_each(|added| self.put_parts(end..end, added, column));
        Some(())
    }

    fn change(&mut self, part: &Part<'_>, new: Child<'a>, column: usize, lines: Range<usize>) {
        if part.value == new.value || self.change_in_place(part, new.value).is_some() {
            if let Some((old, new)) =
                part.key.zip(new.key).filter(|(old, new)| old.text() != new.text())
                && let Some(place) = self.layout.range(old)
            {
                self.put(place, flow::scalar(new, Some(old), false));
            }
            return;
        }
        let content =
            Content::Parts { children: vec![new], column, rewrites: Some(part.range.start) };
        self.edits.push(Edit { range: lines, content });
    }

    fn change_in_place(&mut self, part: &Part<'_>, new: &'a Node) -> Option<()> {
        let old = part.value;
        let place = self.layout.range(old).filter(|_| self.layout.is_written_out(part))?;
        let is_one_line =
            |node: &Node| node.tag().is_none() && node.text().is_some_and(|it| !it.contains('\n'));
        let text = match old.style() {
            Style::Block => return self.collection(old, new, part.body..part.range.end),
            Style::Flow => flow::rewrite(self.layout, old, new)?,
            Style::Plain | Style::SingleQuoted | Style::DoubleQuoted
                if old.tag().is_none() && is_one_line(new) =>
            {
                flow::scalar(new, Some(old), false)
            }
            _ => return None,
        };
        self.put(place, text);
        Some(())
    }

    fn start_of_comments_above(&self, at: usize) -> usize {
        let above = &self.layout.comments[self.layout.comments_above(at)];
        self.layout.line_start(above.first().map_or(at, |comment| comment.start))
    }

    fn put(&mut self, range: Range<usize>, text: String) {
        self.edits.push(Edit { range, content: Content::Text(text) });
    }

    fn put_parts(&mut self, range: Range<usize>, children: Vec<Child<'a>>, column: usize) {
        self.edits
            .push(Edit { range, content: Content::Parts { children, column, rewrites: None } });
    }
}
