//! Lists that merge by a key. The patch's items come first, and then the others.
//!
//! What happens to an item that is repeated or lacks a key, such as a port with no protocol, follows
//! from the order of the steps in kustomize, which is therefore kept for such lists.

use caulk_yaml::Node;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::strategic::{Change, Merged, Place};
use crate::{Result, tree};

/// The value of each key in one item. One that is missing is empty.
type Identity = Vec<String>;

pub(super) fn merge(
    items: &mut Vec<Node>,
    mut change: Change<'_>,
    keys: &[&str],
    place: Place<'_>,
) -> Result<()> {
    let is_own = matches!(change, Change::Itself);
    let mut none = Vec::new();
    let patch = match &mut change {
        Change::Node(patch) => patch.as_sequence_mut().unwrap_or(&mut none),
        _ => &mut none,
    };
    if keys.is_empty() {
        return merge_scalars(items, patch);
    }
    let all = || patch.iter().chain(&*items);
    let is_used = |key: &&str| all().any(|item| !tree::text_of(item, key).is_empty());
    let used: Vec<&str> = keys.iter().copied().filter(is_used).collect();
    let keys = if used.is_empty() { keys } else { &used };

    if let (Some(positions), Some(_)) = (index(items, keys), index(patch, keys)) {
        let counterparts = patch.iter().map(|item| positions.get(&values(item, keys)).copied());
        let counterparts: Vec<_> = counterparts.collect();
        let changes = patch.iter_mut().zip(counterparts);
        return merge_distinct(items, changes, is_own, keys.len() > 1, place);
    }

    let mut merged = Vec::with_capacity(items.len());
    for identity in &identities(all(), keys) {
        let at = find(items, keys, identity);
        let change = match find(patch, keys, identity) {
            Some(at) => Change::Node(&mut patch[at]),
            None if is_own => Change::Itself,
            None => Change::Nothing,
        };
        let item = match place.walk(at.map(|at| &mut items[at]), change)? {
            Merged::InPlace => at.map(|at| items[at].clone()),
            Merged::New(item) => Some(item),
            Merged::Removed => None,
        };
        match item.filter(|item| !tree::is_empty(item)) {
            Some(item) => set(&mut merged, keys, identity, Some(item))?,
            None => set(items, keys, identity, None)?,
        }
    }
    for item in items.drain(..) {
        put_back(&mut merged, keys, item)?;
    }
    *items = merged;
    Ok(())
}

fn values<'a>(item: &'a Node, keys: &[&str]) -> Vec<&'a str> {
    keys.iter().map(|key| tree::text_of(item, key)).collect()
}

/// The position of each item, if all have every key and no two are alike.
fn index<'a>(items: &'a [Node], keys: &[&str]) -> Option<HashMap<Vec<&'a str>, usize>> {
    let mut positions = HashMap::with_capacity(items.len());
    let mut is_distinct = |(at, item)| {
        let values = values(item, keys);
        !values.contains(&"") && positions.insert(values, at).is_none()
    };
    items.iter().enumerate().all(&mut is_distinct).then_some(positions)
}

/// The usual case, in one pass. Each change comes with the position of the item that it is for.
fn merge_distinct<'a>(
    items: &mut Vec<Node>,
    changes: impl Iterator<Item = (&'a mut Node, Option<usize>)>,
    is_own: bool,
    keeps_order: bool,
    place: Place<'_>,
) -> Result<()> {
    let mut old: Vec<_> = items.drain(..).map(|item| (Some(item), false)).collect();
    for (change, at) in changes {
        let item = at.and_then(|at| old[at].0.as_mut());
        match (place.walk(item, Change::Node(change))?, at) {
            (Merged::New(item), None) => items.push(item),
            (_, None) => {}
            (Merged::Removed, Some(at)) => old[at].0 = None,
            (_, Some(at)) if keeps_order => old[at].1 = true,
            (_, Some(at)) => items.extend(old[at].0.take()),
        }
    }
    for (mut item, is_walked) in old {
        let change = if is_own { Change::Itself } else { Change::Nothing };
        if is_walked || !matches!(place.walk(item.as_mut(), change)?, Merged::Removed) {
            items.extend(item);
        }
    }
    Ok(())
}

fn merge_scalars(items: &mut Vec<Node>, patch: &[Node]) -> Result<()> {
    let mut seen = HashSet::new();
    let mut merged = Vec::new();
    for item in patch.iter().chain(&*items).filter(|item| !tree::is_empty(item)) {
        if seen.insert(tree::scalar_text(item)?) {
            merged.push(item.clone());
        }
    }
    *items = merged;
    Ok(())
}

/// Lists each identity once, in order. Two that differ only in a missing key complete each other.
fn identities<'a>(items: impl Iterator<Item = &'a Node>, keys: &[&str]) -> Vec<Identity> {
    let mut seen = HashSet::new();
    let all =
        items.map(|item| keys.iter().map(|key| tree::text_of(item, key).to_owned()).collect());
    let mut identities: Vec<Identity> =
        all.filter(|it: &Identity| seen.insert(it.clone())).collect();
    let has_gaps = keys.len() > 1 && identities.iter().flatten().any(String::is_empty);
    for first in (0..identities.len()).filter(|_| has_gaps) {
        let ours = identities[first].clone();
        for second in 0..identities.len() {
            if let Some(filled) = filled_in(&ours, &identities[second]) {
                identities[first].clone_from(&filled);
                identities[second] = filled;
            }
        }
    }
    identities
}

fn filled_in(ours: &Identity, theirs: &Identity) -> Option<Identity> {
    let pairs = || ours.iter().zip(theirs);
    let agree = pairs().any(|(a, b)| a == b)
        && pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty());
    agree.then(|| pairs().map(|(a, b)| if a.is_empty() { b } else { a }.clone()).collect())
}

/// The first item that has the values that the identity gives.
fn find(items: &[Node], keys: &[&str], identity: &[String]) -> Option<usize> {
    let is_blank = identity.iter().all(String::is_empty);
    items.iter().position(|item| {
        let mut given =
            keys.iter().zip(identity).filter(|(_, value)| is_blank || !value.is_empty());
        given.all(|(key, value)| item.get(key).and_then(Node::text) == Some(value))
    })
}

/// Puts `new` in the place of each item with these values, or else last. An empty value matches any
/// item that has the key.
fn set(items: &mut Vec<Node>, keys: &[&str], values: &[String], new: Option<Node>) -> Result<()> {
    items.retain(|item| !tree::is_empty(item));
    if values.first().is_none_or(String::is_empty) {
        let stray = items.iter().find(|item| item.as_mapping().is_none());
        stray.map_or(Ok(()), |item| Err(tree::mismatch("a mapping", item)))?;
    }
    if values.is_empty() {
        items.clear();
    }
    let has = |item: &Node| {
        keys.iter().zip(values).all(|(key, value)| {
            item.get(key).is_some_and(|it| value.is_empty() || it.text() == Some(value))
        })
    };
    match new {
        None => items.retain(|item| !has(item)),
        Some(new) if !items.iter().any(has) => items.push(new),
        Some(new) => items.iter_mut().filter(|item| has(item)).for_each(|item| *item = new.clone()),
    }
    Ok(())
}

/// Lays an item of the object over the merged list. With several keys, it also moves to the end.
fn put_back(merged: &mut Vec<Node>, keys: &[&str], item: Node) -> Result<()> {
    if item.as_mapping().is_none() && !item.is_null() {
        return Err(tree::mismatch("a mapping", &item));
    }
    let present = keys.iter().filter_map(|key| item.get(key));
    let values: Vec<String> = present.map(|it| it.text().unwrap_or_default().to_owned()).collect();
    merged.extend(std::iter::repeat_n(item.clone(), keys.len() - values.len()));
    if keys.len() > 1 {
        set(merged, keys, &values, None)?;
    }
    set(merged, keys, &values, Some(item).filter(|item| !item.is_null()))
}
