//! Maps. `set`, `unset` and the merges change the map that they are given.

use super::parameter::mismatch;
use crate::error::Result;
use crate::{Context, Functions, List, Map, Rest, Text, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add("dict", dict);
    functions.add("get", |map: Map, key: Text| map.get(key).unwrap_or_else(|| "".into()));
    functions.add("hasKey", |map: Map, key: Text| map.get(key).is_some());
    functions.add("set", set);
    functions.add("unset", |map: Map, key: Text| {
        map.remove(key);
        map
    });
    functions.add("pluck", |key: Text, Rest(maps): Rest<Map>| {
        Value::list(maps.iter().filter_map(|map| map.get(&key)))
    });
    functions.add("keys", |context: &mut Context<'_>, Rest(maps): Rest<Map>| -> Result<List> {
        context.allow_items(maps.iter().map(Map::len).sum())?;
        Ok(List::of_strings(maps.iter().flat_map(Map::entries).map(|(key, _)| key)))
    });
    functions.add("values", |context: &mut Context<'_>, map: Map| -> Result<List> {
        context.allow_items(map.len())?;
        Ok(map.entries().into_iter().map(|(_, value)| value).collect())
    });
    functions.add("pick", |map: Map, Rest(keys): Rest<Text>| -> Map {
        keys.into_iter().filter_map(|key| map.get(&key).map(|value| (key, value))).collect()
    });
    functions.add("omit", omit);
    functions.add("dig", dig);
    for (names, overwrite) in
        [(["merge", "mustMerge"], false), (["mergeOverwrite", "mustMergeOverwrite"], true)]
    {
        functions.add_all(&names, move |context: &mut Context<'_>, to: Map, from: Rest<Map>| {
            from.0.iter().try_for_each(|from| merge(context, &to, from, overwrite, 0)).map(|()| to)
        });
    }
}

fn dict(context: &mut Context<'_>, Rest(items): Rest<Value>) -> Result<Map> {
    let entries = items.chunks(2).map(|pair| {
        context.allow_walk(&pair[0])?;
        Ok((pair[0].to_text(), pair.get(1).cloned().unwrap_or_else(|| "".into())))
    });
    entries.collect()
}

/// Takes a `Value` and not a `Map`, since a missing map would become an empty one and lose the
/// change.
fn set(target: Value, key: Text, value: Value) -> Result<Value> {
    match &target {
        Value::Map(map) if map.element() == crate::Element::Any => map.insert(key, value),
        other => return Err(mismatch("a dict", other)),
    };
    Ok(target)
}

fn omit(context: &mut Context<'_>, map: Map, Rest(keys): Rest<Text>) -> Result<Map> {
    context.spend(map.len())?;
    let remaining: Map = map.entries().into_iter().collect();
    for key in keys {
        remaining.remove(key);
    }
    Ok(remaining)
}

fn dig(Rest(arguments): Rest<Value>) -> Result<Value> {
    let [keys @ .., fallback, start] = arguments.as_slice() else { return Err(too_few()) };
    if keys.is_empty() {
        return Err(too_few());
    }
    let keys = keys.iter().map(|key| match key {
        Value::Text(key) => Ok(key),
        other => Err(mismatch("a string", other)),
    });
    let mut current = start.clone();
    for key in keys.collect::<Result<Vec<_>>>()? {
        let Value::Map(map) = &current else { return Err(mismatch("a map", &current)) };
        let Some(next) = map.get(key) else { return Ok(fallback.clone()) };
        current = next;
    }
    Ok(current)
}

fn too_few() -> crate::TemplateError {
    "takes at least 3 arguments: keys, a default and a map".into()
}

/// Maps merge at any depth. Otherwise a value replaces an empty one, or any if `overwrite` is set.
fn merge(
    context: &mut Context<'_>,
    target: &Map,
    source: &Map,
    overwrite: bool,
    level: usize,
) -> Result<()> {
    context.options().limits.nesting.check(level)?;
    context.spend(source.len())?;
    for (key, new) in source.entries() {
        let old = target.get(&key).unwrap_or_default();
        let replaces = match (&old, &new) {
            (_, Value::Nil) => overwrite,
            (Value::Map(old), Value::Map(new)) if old.element() == new.element() => {
                merge(context, old, new, overwrite, level + 1)?;
                old.is_empty()
            }
            _ => overwrite || !old.is_true(),
        };
        if replaces {
            target.insert(key, new);
        }
    }
    Ok(())
}
