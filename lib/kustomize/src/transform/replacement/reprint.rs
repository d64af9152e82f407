//! Writes changed YAML text back as kustomize does: evenly indented, with its comments and quotes.

use std::ops::Range;
use std::sync::Arc;

use caulk_base::{Source, Span};
use caulk_yaml::{Mapping, Node, Style, emit};

use crate::tree;

/// `original` is the tree as it was parsed, whose text has the comments.
pub(super) fn yaml(data: &Node, original: &Node) -> String {
    let Some(source) = original.span().map(Span::source) else { return emit(data) };
    let mut printer = Printer { out: String::new(), source, read: 0, columns: Vec::new() };
    printer.block(data, 0, false);
    printer.comments(source.text().len(), 0);
    printer.out
}

struct Printer<'a> {
    out: String,
    source: &'a Arc<Source>,
    /// How much of the old text has been searched for comments.
    read: usize,
    /// For each mapping or list around the last value, its column in the old text and in the new.
    columns: Vec<(usize, usize)>,
}

impl Printer<'_> {
    /// Writes a mapping or a list that is not empty. Its first line may have been started.
    fn block(&mut self, node: &Node, column: usize, mut started: bool) {
        let entries = node.as_mapping().into_iter().flat_map(Mapping::entries);
        let items = node.as_sequence().into_iter().flatten().map(|item| (None, item));
        let old_column = self.place(node).map(|place| self.column_at(place.start));
        let outer = self.columns.len();
        for (key, value) in entries.map(|(key, value)| (Some(key), value)).chain(items) {
            if !std::mem::take(&mut started) {
                let start = self.place(key.unwrap_or(value)).map_or(self.read, |place| place.start);
                self.comments(start, column);
                self.out.push_str(&" ".repeat(column));
            }
            self.columns.truncate(outer);
            self.columns.extend(old_column.map(|old| (old, column)));
            match key {
                Some(key) => {
                    self.out.extend([inline(key).as_str(), ":"]);
                    self.pass(key);
                }
                None => self.out.push('-'),
            }
            self.value(value, column, key.is_some());
        }
    }

    fn value(&mut self, node: &Node, column: usize, after_key: bool) {
        let is_block =
            node.text().is_none() && node.style() != Style::Flow && !tree::is_empty(node);
        if is_block && after_key {
            self.end_line();
            self.block(node, if node.as_mapping().is_some() { column + 2 } else { column }, false);
        } else if is_block {
            self.out.push(' ');
            self.block(node, column + 2, true);
        } else {
            for (number, line) in inline(node).split('\n').enumerate() {
                let indent = if line.is_empty() {
                    0
                } else if number == 0 {
                    1
                } else {
                    column
                };
                self.out.extend([if number == 0 { "" } else { "\n" }, &" ".repeat(indent), line]);
            }
            self.pass(node);
            self.end_line();
        }
    }

    /// Ends the line, with the comment that ended it in the old text.
    fn end_line(&mut self) {
        let line = self.source.text()[self.read..].split('\n').next().unwrap_or_default();
        let comment = line.trim_start_matches([':', ' ', '\t']);
        if comment.starts_with('#') && self.column_at(self.read) > 0 {
            self.out.extend([" ", comment]);
            self.read += line.len();
        }
        self.out.push('\n');
    }

    /// Writes the comments that stand on lines of their own before `end`.
    fn comments(&mut self, end: usize, column: usize) {
        let gap = self.source.text().get(self.read..end).unwrap_or_default();
        let mut after_comment = false;
        for line in gap.split_inclusive('\n') {
            let comment = line.trim();
            if comment.starts_with('#') {
                let depth = line.len() - line.trim_start().len();
                let within = self.columns.iter().rev().find(|(old, _)| *old <= depth);
                let column = within.map_or(column, |(_, new)| column.max(*new));
                self.out.extend([&" ".repeat(column), comment, "\n"]);
            } else if after_comment && comment.is_empty() && line.ends_with('\n') {
                self.out.push('\n');
            }
            after_comment = comment.starts_with('#');
        }
        self.read = self.read.max(end);
    }

    fn pass(&mut self, node: &Node) {
        self.read = self.read.max(self.place(node).map_or(0, |place| place.end));
    }

    /// Where a node stood in the old text, if it did.
    fn place(&self, node: &Node) -> Option<Range<usize>> {
        node.span().filter(|span| Arc::ptr_eq(span.source(), self.source)).map(Span::range)
    }

    fn column_at(&self, offset: usize) -> usize {
        self.source.text()[..offset].bytes().rev().take_while(|&byte| byte != b'\n').count()
    }
}

/// A scalar, or a collection in brackets.
fn inline(node: &Node) -> String {
    if let Some(mapping) = node.as_mapping() {
        let entries = mapping.entries().map(|(key, value)| [inline(key), inline(value)].join(": "));
        return format!("{{{}}}", entries.collect::<Vec<_>>().join(", "));
    }
    match (node.as_sequence(), node.style()) {
        (Some(items), _) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        (None, Style::Omitted) => String::new(),
        (None, _) => emit(node).strip_suffix('\n').unwrap_or_default().to_owned(),
    }
}
