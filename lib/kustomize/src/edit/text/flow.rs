//! Collections in brackets, and scalars on one line.

use std::ops::Range;

use caulk_yaml::{Node, Scalar, Style, Version, emit};

use super::layout::{Layout, Part};
use super::pairing::{Child, are_alike, children, pair};

/// `new` on one line, in the quotes of `like` if it is a string.
pub(super) fn scalar(new: &Node, like: Option<&Node>, in_brackets: bool) -> String {
    let text = new.text().unwrap_or_default();
    let style = match like.map(Node::style) {
        _ if !matches!(new.scalar(Version::V1_2), Some(Scalar::Str(_))) => new.style(),
        _ if text.contains('\n') || matches!(new.style(), Style::Literal | Style::Folded) => {
            Style::DoubleQuoted
        }
        Some(quoted @ (Style::SingleQuoted | Style::DoubleQuoted)) => quoted,
        _ if in_brackets && text.contains([',', '[', ']', '{', '}', '?', ':']) => {
            Style::DoubleQuoted
        }
        _ => new.style(),
    };
    emit(&new.clone().with_style(style)).trim_end_matches('\n').to_owned()
}

/// Any node on one line. Keys and strings get the quotes of `like`.
pub(super) fn inline(node: &Node, like: Option<&Node>) -> String {
    if node.text().is_some() {
        return scalar(node, like, true);
    }
    let inner: Vec<String> = children(node).iter().map(|child| part(child, like)).collect();
    let (open, close) = if node.as_mapping().is_some() { ('{', '}') } else { ('[', ']') };
    format!("{open}{}{close}", inner.join(", "))
}

fn part(child: &Child<'_>, like: Option<&Node>) -> String {
    let key = child.key.map(|key| scalar(key, like, true) + ": ").unwrap_or_default();
    key + &inline(child.value, like)
}

/// The text of the bracketed collection `old` once it is `new`, laid out as it was.
pub(super) fn rewrite(layout: &Layout<'_>, old: &Node, new: &Node) -> Option<String> {
    let place = layout.range(old).filter(|_| old.style() == Style::Flow && are_alike(old, new))?;
    let parts = parts(layout, old, &place)?;
    let first = parts.first()?;
    let last = parts.last()?;
    let text = layout.text;
    let ends = parts.iter().skip(1).map(|next| next.range.start).chain([place.end - 1]);
    let gaps: Vec<Gap<'_>> =
        parts.iter().zip(ends).map(|(part, end)| Gap::of(layout, part.range.end..end)).collect();
    let line_break = |at: usize| format!("\n{}", " ".repeat(layout.column(at)));
    let usual = if layout.starts_line(last.range.start) {
        line_break(last.range.start)
    } else {
        " ".to_owned()
    };
    // A JSON file must stay valid JSON.
    let first_key = |node: &Node| node.as_mapping()?.entries().next().map(|(key, _)| key.clone());
    let like =
        first_key(old).or_else(|| first_key(first.value)).unwrap_or_else(|| first.value.clone());

    let children = pair(layout, &parts, new);
    let closing = gaps.last()?;
    let mut out = text[place.start..first.range.start].to_owned();
    for (position, child) in children.iter().enumerate() {
        out += &child
            .was
            .map_or_else(|| part(child, Some(&like)), |it| changed(layout, &parts[it], child));
        let next = children.get(position + 1);
        if next.is_some() || closing.has_comma {
            out.push(',');
        }
        let space = match next.map(|next| next.was.and_then(|index| index.checked_sub(1))) {
            Some(Some(before)) => gaps[before].space,
            Some(None) => &usual,
            None => closing.space,
        };
        let comments = child.was.map_or("", |index| gaps[index].comments);
        let must_break = comments.contains('#') && !space.starts_with('\n');
        out += comments;
        out += &if must_break { line_break(first.range.start) } else { space.to_owned() };
    }
    Some(out + &text[place.end - 1..place.end])
}

fn changed(layout: &Layout<'_>, old: &Part<'_>, new: &Child<'_>) -> String {
    let text = layout.text;
    let value = layout.range(old.value).unwrap_or(old.range.clone());
    let head = match old.key.zip(new.key) {
        Some((old, new)) if old.text() != new.text() => scalar(new, Some(old), true) + ": ",
        _ => text[old.range.start..value.start].to_owned(),
    };
    if old.value == new.value {
        return head + &text[value];
    }
    let like = Some(old.value).filter(|it| it.text().is_some()).or(old.key);
    head + &rewrite(layout, old.value, new.value).unwrap_or_else(|| inline(new.value, like))
}

/// `None` if anything but commas stands between the parts: an alias, an anchor or a merge key.
fn parts<'a>(layout: &Layout<'_>, node: &'a Node, place: &Range<usize>) -> Option<Vec<Part<'a>>> {
    let is_bracketed = layout.text[place.clone()].starts_with(['[', '{']);
    let mut next = is_bracketed.then(|| layout.next_token(place.start + 1))?;
    let parts = children(node).into_iter().map(|Child { key, value, .. }| {
        let start = next;
        let written = layout.range(value)?;
        let body = match key {
            Some(key) => layout.after_colon(key).filter(|_| layout.origin(key) == Some(start))?,
            None => start,
        };
        (layout.next_token(body) == written.start && !written.is_empty()).then_some(())?;
        next = layout.next_token(written.end);
        if layout.text[next..].starts_with(',') {
            next = layout.next_token(next + 1);
        }
        Some(Part { range: start..written.end, body, key, value })
    });
    parts.collect::<Option<_>>().filter(|_| next + 1 == place.end)
}

/// What follows a part.
struct Gap<'a> {
    has_comma: bool,
    comments: &'a str,
    /// Up to the next part or the bracket, from the last line end if there is one.
    space: &'a str,
}

impl<'a> Gap<'a> {
    fn of(layout: &Layout<'a>, range: Range<usize>) -> Self {
        let token = layout.next_token(range.start);
        let has_comma = token < range.end;
        let rest = &layout.text[if has_comma { token + 1 } else { range.start }..range.end];
        let (comments, space) = rest.split_at(rest.rfind('\n').unwrap_or(0));
        Self { has_comma, comments, space }
    }
}
