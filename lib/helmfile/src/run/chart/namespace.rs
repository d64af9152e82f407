//! Gives a namespace to each object that has none.
//!
//! The result is laid out as helmfile lays it out, comments and quotes kept, so that a release
//! which helmfile installed shows no change.

use std::sync::Arc;

use caulk_base::{Limits, Source};
use caulk_yaml::{Node, Style};

use crate::run::Result;

pub(super) fn set_where_missing(
    source: &Arc<Source>,
    namespace: &str,
    limits: &Limits,
) -> Result<String> {
    let parse = |source| caulk_yaml::parse_allowing_repeats(source, limits, &mut Vec::new());
    let mut objects = parse(source)?;
    objects.retain(|object| !object.is_null());
    for metadata in objects.iter_mut().filter_map(|object| object.get_mut("metadata")) {
        if metadata.get("namespace").is_none() {
            metadata.insert("namespace", Node::string(namespace));
        }
    }
    let mut writer = Writer { source: source.text(), read: 0, out: String::new() };
    for (position, object) in objects.iter().enumerate() {
        writer.out += if position > 0 { "---\n" } else { "" };
        writer.block(object, 0, false);
    }
    // The writer does not handle tags and long keys, so its result is checked. Correct data matters
    // more than layout.
    let written = Source::new("", writer.out);
    let is_faithful = parse(&written).is_ok_and(|reread| reread == objects);
    Ok(if is_faithful { written.text().to_owned() } else { caulk_yaml::emit_all(&objects) })
}

struct Writer<'a> {
    source: &'a str,
    /// The source before this has been searched for comments.
    read: usize,
    out: String,
}

impl Writer<'_> {
    /// A collection at `column`. After a dash, its first line is already begun.
    fn block(&mut self, node: &Node, column: usize, mut is_begun: bool) {
        let entries = node
            .as_mapping()
            .into_iter()
            .flat_map(|it| it.entries())
            .map(|(key, it)| (Some(key), it));
        let items = node.as_sequence().unwrap_or_default().iter().map(|item| (None, item));
        for (key, value) in entries.chain(items) {
            if !std::mem::take(&mut is_begun) {
                self.comments_before(key.unwrap_or(value), column);
                self.out += &" ".repeat(column);
            }
            self.out += &key.map_or_else(|| "-".to_owned(), |key| inline(key) + ":");
            match (value.style(), key) {
                (Style::Block, None) => {
                    self.out.push(' ');
                    self.block(value, column + 2, true);
                }
                (Style::Block, Some(key)) => {
                    self.end_line(key);
                    self.block(value, column + 2, false);
                }
                (Style::Omitted, _) => self.end_line(key.unwrap_or(value)),
                _ => {
                    let text = inline(value);
                    let mut lines = text.split('\n');
                    self.out.extend([" ", lines.next().unwrap_or_default()]);
                    for line in lines {
                        self.out.extend([
                            "\n",
                            &" ".repeat(if line.is_empty() { 0 } else { column }),
                            line,
                        ]);
                    }
                    self.end_line(value);
                }
            }
        }
    }

    fn comments_before(&mut self, node: &Node, column: usize) {
        let start = node.span().map_or(0, |span| span.range().start);
        let lines = self.source.get(self.read..start).unwrap_or_default().lines().map(str::trim);
        for comment in lines.filter(|line| line.starts_with('#')) {
            self.out.extend([&" ".repeat(column), comment, "\n"]);
        }
        self.read = self.read.max(start);
    }

    /// With the comment that follows `last` on its line.
    fn end_line(&mut self, last: &Node) {
        if let Some(end) = last.span().map(|span| span.range().end).filter(|end| *end >= self.read)
        {
            let is_block = matches!(last.style(), Style::Literal | Style::Folded);
            let rest = self.source[end..].lines().next().filter(|_| !is_block).unwrap_or_default();
            let comment = rest.trim_start_matches([' ', ':']).trim_end();
            if comment.starts_with('#') {
                self.out.extend([" ", comment]);
            }
            self.read = end + rest.len();
        }
        self.out.push('\n');
    }
}

fn inline(node: &Node) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    if let Some(mapping) = node.as_mapping() {
        let entry = |(key, value)| format!("{}: {}", inline(key), inline(value));
        format!("{{{}}}", joined(mapping.entries().map(entry).collect()))
    } else if let Some(items) = node.as_sequence() {
        format!("[{}]", joined(items.iter().map(inline).collect()))
    } else {
        let text = caulk_yaml::emit(node);
        text.strip_suffix('\n').unwrap_or(&text).to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str) -> String {
        set_where_missing(&Source::new("a.yaml", text), "shop", &Limits::default()).unwrap()
    }

    #[test]
    fn comments_and_quotes_stay_and_the_layout_becomes_regular() {
        let text = "---\n# top\nmetadata:   # m\n    name: 'a'   # n\n\nlist:\n# first\n- a: [1,  2]\n  b: |\n    # text\n\n    x\n- c\n\
                    ---\nmetadata: {name: b, namespace: own}\n---\n";
        let expected = "# top\nmetadata: # m\n  name: 'a' # n\n  namespace: shop\nlist:\n  # first\n  - a: [1, 2]\n    b: |\n      # text\n\n      x\n  - c\n\
                        ---\nmetadata: {name: b, namespace: own}\n";
        assert_eq!(set(text), expected);
    }
}
