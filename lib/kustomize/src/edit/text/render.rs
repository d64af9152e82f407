//! Makes the edits, and gives the lines that moved their comments.

use std::ops::Range;

use caulk_yaml::{Node, Style, emit};

use super::block::{Content, Edit};
use super::flow;
use super::layout::Layout;
use super::pairing::{Child, children};

const INDENT: usize = 2;

/// How strings of several lines are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blocks {
    Allowed,
    Quoted,
}

struct Line {
    indent: usize,
    text: String,
    /// Where its content stood before.
    origin: Option<usize>,
}

pub(super) fn apply(layout: &Layout<'_>, mut edits: Vec<Edit<'_>>, blocks: Blocks) -> String {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut writer = Writer {
        layout,
        blocks,
        edits: &edits,
        keeps_comments: vec![false; edits.len()],
        is_taken: vec![false; layout.comments.len()],
        vacated: Vec::new(),
    };
    let lines: Vec<Vec<Line>> = edits.iter().map(|edit| writer.lines_of(edit)).collect();
    let mut changes: Vec<(Range<usize>, String)> =
        lines.into_iter().enumerate().map(|(index, lines)| writer.change(index, lines)).collect();
    changes.extend(writer.vacated.into_iter().map(|range| (range, String::new())));
    changes.sort_by_key(|(range, _)| (range.start, range.end));

    let mut out = String::new();
    let mut done = 0;
    for (range, text) in changes {
        out += layout.text.get(done..range.start).unwrap_or_default();
        if range.start == layout.text.len() && !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        out += &text;
        done = done.max(range.end);
    }
    out + &layout.text[done..]
}

struct Writer<'a> {
    layout: &'a Layout<'a>,
    blocks: Blocks,
    edits: &'a [Edit<'a>],
    /// For each edit: whether what it takes out lives on, so that its comments must too.
    keeps_comments: Vec<bool>,
    /// For each comment: whether it has gone with a line that moved.
    is_taken: Vec<bool>,
    /// The lines of those that no edit takes out.
    vacated: Vec<Range<usize>>,
}

impl Writer<'_> {
    fn lines_of(&mut self, edit: &Edit<'_>) -> Vec<Line> {
        let Content::Parts { children, rewrites, .. } = &edit.content else { return Vec::new() };
        let mut bare: Vec<Line> = children.iter().flat_map(|child| self.part(child)).collect();
        if let Some(first) = bare.first_mut() {
            first.origin = rewrites.or(first.origin);
        }
        let mut lines = Vec::new();
        for mut line in bare {
            let taken_out = line.origin.and_then(|origin| Some((origin, self.edit_at(origin)?)));
            if let Some((origin, index)) = taken_out {
                self.keeps_comments[index] = true;
                // A comment above a top-level key describes the file or the field, so it does not
                // move.
                let text = &self.layout.text[self.layout.line_start(origin)..];
                if Some(origin) != *rewrites && text.starts_with([' ', '-']) {
                    let above = self.layout.comments_above(origin).filter_map(|it| self.take(it));
                    lines.extend(above.map(|text| Line {
                        indent: line.indent,
                        text,
                        origin: None,
                    }));
                }
                let beside = self.layout.comment_beside(origin).and_then(|it| self.take(it));
                line.text.extend(beside.iter().flat_map(|comment| [" ", comment]));
            }
            lines.push(line);
        }
        lines
    }

    /// The edit that takes whole lines out at `at`.
    fn edit_at(&self, at: usize) -> Option<usize> {
        let index = self.edits.partition_point(|edit| edit.range.start <= at).checked_sub(1)?;
        let Edit { range, content } = &self.edits[index];
        (range.contains(&at) && matches!(content, Content::Parts { .. })).then_some(index)
    }

    fn take(&mut self, number: usize) -> Option<String> {
        let layout = self.layout;
        let comment = self.layout.comments[number].clone();
        if std::mem::replace(&mut self.is_taken[number], true) {
            return None;
        }
        if self.edit_at(comment.start).is_none() {
            self.vacated.push(layout.line_start(comment.start)..layout.next_line(comment.start));
        }
        Some(layout.text[comment].to_owned())
    }

    fn change(&self, index: usize, lines: Vec<Line>) -> (Range<usize>, String) {
        let (layout, Edit { range, content }) = (self.layout, &self.edits[index]);
        let column = match content {
            Content::Text(text) => return (range.clone(), text.clone()),
            Content::Parts { column, .. } => *column,
        };
        let number = |at: usize| layout.comments.partition_point(|comment| comment.start < at);
        let left = (number(range.start)..number(range.end))
            .filter(|&it| self.keeps_comments[index] && !self.is_taken[it])
            .map(|it| (0, layout.text[layout.comments[it].clone()].to_owned()));
        let is_within_line = |at: usize| at < layout.text.len() && layout.column(at) > 0;
        let mut out = String::new();
        for (indent, text) in left.chain(lines.into_iter().map(|line| (line.indent, line.text))) {
            let is_placed = text.is_empty() || (out.is_empty() && is_within_line(range.start));
            out.extend([&" ".repeat(if is_placed { 0 } else { column + indent }), &text, "\n"]);
        }
        if is_within_line(range.end) {
            out += &" ".repeat(column);
        }
        (range.clone(), out)
    }

    fn part(&self, &Child { key, value, .. }: &Child<'_>) -> Vec<Line> {
        let origin = key.and_then(|key| self.layout.origin(key));
        let head = key.map_or("-".to_owned(), |key| flow::scalar(key, None, false) + ":");
        let inner = children(value);
        if inner.is_empty() || value.style() == Style::Flow {
            let text = match value.text() {
                None => format!("- {}", flow::inline(value, None)),
                Some(_) if self.blocks == Blocks::Quoted => {
                    format!("- {}", flow::scalar(value, None, false))
                }
                Some(_) => emit(&Node::sequence([value.clone()])),
            };
            let text = head + &text[1..];
            let mut origin = origin.or_else(|| self.layout.origin(value));
            let line =
                |text: &str| Line { indent: 0, text: text.to_owned(), origin: origin.take() };
            return text.split_terminator('\n').map(line).collect();
        }
        let is_list = key.is_some() && value.as_sequence().is_some();
        let indent = if is_list { self.layout.list_indent } else { INDENT };
        let lines = inner.iter().flat_map(|child| self.part(child));
        let mut lines: Vec<Line> =
            lines.map(|it| Line { indent: it.indent + indent, ..it }).collect();
        if key.is_some() {
            lines.insert(0, Line { indent: 0, text: head, origin });
        } else if let Some(first) = lines.first_mut() {
            let origin = self.layout.origin(value).or(first.origin);
            *first = Line { indent: 0, text: format!("- {}", first.text), origin };
        }
        lines
    }
}
