//! `--state-values-set` and `--state-values-set-string`.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

/// helm's bound on a position in a list.
const LAST_POSITION: usize = 65_536;
const LONGEST_PATH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// `true`, `false`, `null` and whole numbers get their YAML types.
    Guessed,
    /// Every value is a string. One in quotes may hold commas, and keeps its quotes.
    Strings,
}

/// Applies assignments such as `a.b[0]=1,c\.d=x` to a mapping.
pub fn assign(values: &mut Node, mut text: &str, typing: Typing) -> Result<(), Diagnostic> {
    while !text.is_empty() {
        let (path, rest) =
            text.split_once('=').filter(|(path, _)| is_path(path)).ok_or_else(|| {
                Diagnostic::error("a state value is not of the form KEY=VALUE").help(
                    "for a value with commas, quote it in --state-values-set-string, or use a file",
                )
            })?;
        let quoted = rest.strip_prefix(['"', '\'']).filter(|_| typing == Typing::Strings);
        let end = match quoted.and_then(|inside| inside.find(['"', '\''])) {
            Some(closing) => closing + 2,
            None => rest.find(',').unwrap_or(rest.len()),
        };
        let mut target = &mut *values;
        for step in steps(path) {
            target = descend(target, &step)?;
        }
        *target = value(&rest[..end], typing);
        text = rest[end..].split_once(',').map_or("", |(_, later)| later);
    }
    Ok(())
}

fn is_path(path: &str) -> bool {
    !path.is_empty() && !path.contains(',') && path.matches('.').count() < LONGEST_PATH
}

/// Splits at each dot that has no backslash before it.
fn steps(path: &str) -> Vec<String> {
    let mut steps = Vec::new();
    let mut step = String::new();
    let mut characters = path.chars();
    while let Some(c) = characters.next() {
        match c {
            '.' => steps.push(std::mem::take(&mut step)),
            '\\' => step.extend(characters.next()),
            _ => step.push(c),
        }
    }
    steps.extend(Some(step).filter(|last| !last.is_empty() || path == "\\"));
    steps
}

/// Returns the child that `step` names. A value of another type that is in the way is replaced.
fn descend<'a>(node: &'a mut Node, step: &str) -> Result<&'a mut Node, Diagnostic> {
    let indexed = step.strip_suffix(']').and_then(|open| open.split_once('['));
    let key = indexed.map_or(step, |(key, _)| key);
    let wrong = || {
        Diagnostic::error(format!("`{step}` names no item of a list"))
            .help(format!("give one position, from 0 to {LAST_POSITION}"))
    };
    if node.get(key).is_none() {
        node.insert(key, Node::null());
    }
    let child = node.get_mut(key).ok_or_else(wrong)?;
    let Some((_, position)) = indexed else { return Ok(child) };
    let position =
        position.parse::<usize>().ok().filter(|at| *at <= LAST_POSITION).ok_or_else(wrong)?;
    if child.as_sequence().is_none() {
        *child = Node::sequence([]);
    }
    let items = child.as_sequence_mut().ok_or_else(wrong)?;
    items.resize(items.len().max(position + 1), Node::null());
    Ok(&mut items[position])
}

fn value(text: &str, typing: Typing) -> Node {
    let lower = text.to_ascii_lowercase();
    match text.parse::<i64>() {
        _ if typing == Typing::Strings => Node::string(text),
        Ok(number) if text == "0" || !text.starts_with('0') => Node::plain(number.to_string()),
        _ if matches!(lower.as_str(), "true" | "false" | "null") => Node::plain(lower),
        _ => Node::string(text),
    }
}
