//! Paths that pick items of lists, such as `spec.containers.[name=web].args.0`.

use std::borrow::Cow;

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{empty_mapping, mismatch};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
    /// `-`
    Last,
    /// `*`
    Every,
    /// `[key=value]`. With no key, the item itself is compared.
    Match(&'a str, &'a str),
}

impl<'a> Step<'a> {
    #[inline]
    pub(crate) fn of(text: &'a str) -> Result<Self> {
        let inside = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        Ok(match (text, inside) {
            ("-", _) => Self::Last,
            ("*", _) => Self::Every,
            (_, None) => text.parse().map_or(Self::Key(text), Self::Index),
            (_, Some(inside)) => {
                let (key, value) = inside.split_once('=').ok_or_else(|| {
                    Diagnostic::error(format!("`{text}` does not pick an item of a list"))
                        .help("write `[key=value]`, or the item's number without brackets")
                })?;
                Self::Match(key, value)
            }
        })
    }
}

/// The first step and the rest. A backslash makes the mark after it part of the step.
#[inline]
pub(crate) fn split_first(path: &str, mark: u8) -> (Cow<'_, str>, Option<&str>) {
    let mut step = Cow::Borrowed("");
    let mut rest = path;
    // Steps are short, so a loop over their bytes beats the standard library's searches.
    while let Some(at) = rest.bytes().position(|byte| byte == mark) {
        let Some(before) = rest[..at].strip_suffix('\\') else {
            return (step + &rest[..at], Some(&rest[at + 1..]));
        };
        step.to_mut().extend([before, &rest[at..=at]]);
        rest = &rest[at + 1..];
    }
    (step + rest, None)
}

pub(crate) fn split(path: &str, mark: u8) -> Vec<String> {
    let mut steps = Vec::new();
    let mut rest = Some(path.strip_prefix(char::from(mark)).unwrap_or(path));
    while let Some((step, later)) = rest.map(|path| split_first(path, mark)) {
        steps.push(step.into_owned());
        rest = later;
    }
    steps
}

/// Splits at dots, except within brackets: `[a.b]` is one key, and `[name=a.b]` one match.
pub(crate) fn split_dotted(path: &str) -> Vec<String> {
    let mut steps = Vec::new();
    let mut pieces = split(path, b'.').into_iter();
    while let Some(mut step) = pieces.next() {
        if step.starts_with('[') && !step.ends_with(']') {
            while let Some(piece) = (!step.ends_with(']')).then(|| pieces.next()).flatten() {
                step.extend([".", &piece]);
            }
            if !step.contains('=') {
                step = step.trim_matches(['[', ']']).to_owned();
            }
        }
        steps.push(step);
    }
    steps
}

/// The node at the end of a path, if there is one.
pub(crate) fn find<'a>(mut node: &'a Node, steps: &[String]) -> Result<Option<&'a Node>> {
    for step in steps.iter().map(|step| step.trim()).filter(|step| !step.is_empty()) {
        let next = match Step::of(step)? {
            _ if node.is_null() => None,
            Step::Key(key) => {
                node.as_mapping().ok_or_else(|| mismatch("a mapping", node))?.get(key)
            }
            step => position(node, step)?.and_then(|at| node.as_sequence()?.get(at)),
        };
        let Some(next) = next else { return Ok(None) };
        node = next;
    }
    Ok(Some(node))
}

/// Like [`find`]. With `make`, missing keys and matches are added, ending in an empty scalar.
pub(crate) fn find_mut<'a>(
    node: &'a mut Node,
    steps: &[String],
    make: bool,
) -> Result<Option<&'a mut Node>> {
    let Some((step, rest)) = steps.split_first() else { return Ok(Some(node)) };
    let next = match Step::of(step.trim())? {
        Step::Key("") => Some(node),
        _ if node.is_null() => None,
        Step::Key(_) if node.as_mapping().is_none() => return Err(mismatch("a mapping", node)),
        Step::Key(key) => {
            if make && node.get(key).is_none() {
                node.insert(key, blank_before(rest, Node::plain("")));
            }
            node.get_mut(key)
        }
        step => match (position(node, step)?, step, node.as_sequence_mut()) {
            (None, Step::Match(key, value), Some(items)) if make => {
                items.push(item_matching(key, value));
                items.last_mut()
            }
            (at, _, items) => items.zip(at).and_then(|(items, at)| items.get_mut(at)),
        },
    };
    next.map_or(Ok(None), |next| find_mut(next, rest, make))
}

/// What to make so that the steps in `rest` can follow.
pub(crate) fn blank_before(rest: &[String], leaf: Node) -> Node {
    match rest.first().map(|step| Step::of(step)) {
        None => leaf,
        Some(Ok(Step::Index(_) | Step::Match(..))) => Node::sequence([]),
        Some(_) => empty_mapping(),
    }
}

pub(crate) fn item_matching(key: &str, value: &str) -> Node {
    if key.is_empty() { Node::plain(value) } else { Node::mapping([(key, Node::plain(value))]) }
}

fn position(list: &Node, step: Step<'_>) -> Result<Option<usize>> {
    let items = list.as_sequence().ok_or_else(|| mismatch("a list", list))?;
    match step {
        Step::Index(at) => Ok(Some(at)),
        Step::Last => Ok(items.len().checked_sub(1)),
        Step::Match(key, value) => Ok(items.iter().position(|item| {
            let compared = if key.is_empty() { Some(item) } else { item.get(key) };
            compared.and_then(Node::text) == Some(value)
        })),
        Step::Key(_) | Step::Every => {
            Err(Diagnostic::error("`*` cannot stand in a path that must give one value"))
        }
    }
}
