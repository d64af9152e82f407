//! Lists. No function changes the list that it is given.

use std::collections::HashMap;

use super::math::to_int;
use super::parameter::{Argument, Parameter, mismatch};
use crate::error::Result;
use crate::{Context, Element, Functions, Int, List, Rest, TemplateError, Text, Tree, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add_all(&["list", "tuple"], |Rest(items): Rest<Value>| Value::list(items));
    functions
        .add_all(&["first", "mustFirst"], |list: List| list.first().cloned().unwrap_or_default());
    functions.add_all(&["last", "mustLast"], |list: List| list.last().cloned().unwrap_or_default());
    functions.add_all(&["rest", "mustRest"], |Copied(list): Copied| {
        list.split_first().map_or(List::nil(Element::Any), |(_, rest)| copy(rest))
    });
    functions.add_all(&["initial", "mustInitial"], |Copied(list): Copied| {
        list.split_last().map_or(List::nil(Element::Any), |(_, initial)| copy(initial))
    });
    functions.add_all(
        &["append", "mustAppend", "push", "mustPush"],
        |Copied(list): Copied, item: Value| Value::list(list.iter().cloned().chain([item])),
    );
    functions.add_all(&["prepend", "mustPrepend"], |Copied(list): Copied, item: Value| {
        Value::list([item].into_iter().chain(list.iter().cloned()))
    });
    functions.add_all(&["reverse", "mustReverse"], |Copied(list): Copied| {
        Value::list(list.iter().rev().cloned())
    });
    functions.add_all(&["compact", "mustCompact"], |Copied(list): Copied| {
        Value::list(list.iter().filter(|item| item.is_true()).cloned())
    });
    functions.add("concat", concat);
    functions.add_all(&["uniq", "mustUniq"], uniq);
    functions.add_all(&["without", "mustWithout"], without);
    functions.add_all(&["has", "mustHas"], has);
    functions.add_all(&["slice", "mustSlice"], slice);
    functions.add_all(&["chunk", "mustChunk"], chunk);
    functions.add("toStrings", |Tree(list): Tree| List::of_strings(strings(&list)));
    functions.add("sortAlpha", |Tree(list): Tree| {
        let mut sorted = if list.is_nil() { vec![list.to_text()] } else { strings(&list) };
        sorted.sort_unstable();
        List::of_strings(sorted)
    });
    functions.add("join", join);
}

/// A list whose copying has been counted against the limits.
struct Copied(List);

impl Parameter for Copied {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self> {
        let list = List::accept(argument, context)?;
        context.allow_items(list.len()).map(|()| Self(list))
    }
}

fn copy(items: &[Value]) -> List {
    items.iter().cloned().collect()
}

fn items(value: &Value) -> Result<&List> {
    match value {
        Value::List(list) => Ok(list),
        other => Err(mismatch("a list", other)),
    }
}

/// The items that are not nil, as text. Anything but a list is a list of one.
fn strings(value: &Value) -> Vec<Text> {
    let items = items(value).map_or(std::slice::from_ref(value), |list| list);
    items.iter().filter(|item| !item.is_nil()).map(Value::to_text).collect()
}

fn concat(context: &mut Context<'_>, Rest(lists): Rest<List>) -> Result<List> {
    context.allow_items(lists.iter().map(|list| list.len()).sum())?;
    Ok(lists.iter().flat_map(|list| list.iter().cloned()).collect::<List>().nil_if_empty())
}

fn uniq(context: &mut Context<'_>, Tree(list): Tree) -> Result<List> {
    // Equal values print alike, so each is compared only with the few that print as it does.
    let mut seen: HashMap<Text, Vec<&Value>> = HashMap::new();
    let mut unique = Vec::new();
    for item in items(&list)?.iter() {
        let alike = seen.entry(item.to_text()).or_default();
        context.spend(alike.len())?;
        if !alike.contains(&item) {
            alike.push(item);
            unique.push(item.clone());
        }
    }
    Ok(unique.into_iter().collect())
}

fn has(Tree(item): Tree, Tree(list): Tree) -> Result<bool> {
    Ok(!list.is_nil() && items(&list)?.contains(&item))
}

fn without(context: &mut Context<'_>, Tree(list): Tree, unwanted: Rest<Tree>) -> Result<List> {
    let unwanted = unwanted.values();
    context.spend(items(&list)?.len().saturating_mul(unwanted.len()))?;
    Ok(items(&list)?.iter().filter(|item| !unwanted.contains(item)).cloned().collect())
}

/// Sprig's for a list, and Go's own for a string.
fn slice(context: &mut Context<'_>, value: Value, Rest(bounds): Rest<Value>) -> Result<Value> {
    let range = |length: usize| {
        let bound = |at: usize, default| bounds.get(at).map_or(default as i64, to_int);
        let start = bound(0, 0);
        let end = bound(1, length);
        if 0 <= start && start <= end && end <= length as i64 {
            return Ok(start as usize..end as usize);
        }
        Err(TemplateError::new(format!(
            "{start} to {end} is out of range for a length of {length}"
        )))
    };
    if let Value::Text(text) = &value {
        return Ok(Text::from(&text[range(text.len())?]).into());
    }
    let list = items(&value)?;
    if list.is_empty() {
        return Ok(Value::Nil);
    }
    let part = &list[range(list.len())?];
    context.allow_items(part.len())?;
    Ok(List::of(list.element(), part.iter().cloned()).into())
}

fn chunk(size: Int, Copied(list): Copied) -> Result<List> {
    if size.count() == 0 {
        return Err("the size must be at least 1".into());
    }
    Ok(List::of(Element::List, list.chunks(size.count()).map(|part| copy(part).into())))
}

fn join(context: &mut Context<'_>, separator: Text, Tree(list): Tree) -> Result<Vec<u8>> {
    let parts = strings(&list);
    context.allow_bytes(separator.len().saturating_mul(parts.len().saturating_sub(1)))?;
    Ok(bstr::join(separator, parts))
}
