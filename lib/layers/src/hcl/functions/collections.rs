//! Functions of lists and objects. A set is a sorted list.

use std::collections::HashSet;

use caulk_base::{Diagnostic, Limits};
use caulk_template::{Map, Value};

use super::formats::json;
use crate::hcl::Result;
use crate::hcl::convert::{count, list, number, object, text};

pub(super) fn call(name: &str, arguments: &[Value], limits: &Limits) -> Result<Option<Value>> {
    let lists =
        || arguments.iter().map(|it| list(it).map(|it| it.to_vec())).collect::<Result<Vec<_>>>();
    let is_given = |value: &&Value| !matches!(value, Value::Nil);
    let lacking = |what: &str| Diagnostic::error(format!("there is no {what}"));
    Ok(Some(match (name, arguments) {
        ("length", [Value::Map(map)]) => (map.len() as f64).into(),
        ("length", [items]) => (list(items)?.len() as f64).into(),
        ("keys", [map]) => {
            Value::list(object(map)?.entries().into_iter().map(|(key, _)| key.into()))
        }
        ("values", [map]) => Value::list(object(map)?.entries().into_iter().map(|(_, item)| item)),
        ("lookup", [map, key, default]) => object(map)?.get(text(key)?).unwrap_or(default.clone()),
        ("merge", _) => {
            let maps = arguments.iter().filter(is_given).map(object).collect::<Result<Vec<_>>>()?;
            Value::Map(maps.into_iter().flat_map(Map::entries).collect())
        }
        ("zipmap", [keys, items]) => {
            let keys = list(keys)?.iter().map(text).collect::<Result<Vec<_>>>()?;
            if keys.len() != list(items)?.len() {
                return Err(Diagnostic::error("the lists differ in length"));
            }
            Value::map(keys.into_iter().zip(list(items)?.iter().cloned()))
        }
        ("coalesce", _) => {
            arguments.iter().find(is_given).cloned().ok_or_else(|| lacking("value"))?
        }
        ("coalescelist", _) => arguments
            .iter()
            .find(|it| it.is_true())
            .cloned()
            .ok_or_else(|| lacking("list with items"))?,
        ("compact", [items]) => Value::list(
            list(items)?.iter().filter(is_given).filter(|it| **it != "".into()).cloned(),
        ),
        ("concat", _) => Value::list(lists()?.concat()),
        ("contains", [items, item]) => list(items)?.contains(item).into(),
        ("distinct", [items]) => Value::list(distinct(list(items)?)),
        ("element", [items, position]) => {
            let items = list(items)?;
            let position = number(position)?.rem_euclid(items.len() as f64);
            items.get(position as usize).cloned().ok_or_else(|| lacking("item"))?
        }
        ("chunklist", [items, size]) => {
            let size = Some(count(size)?).filter(|size| *size > 0).unwrap_or(usize::MAX);
            Value::list(list(items)?.chunks(size).map(|chunk| Value::list(chunk.to_vec())))
        }
        ("flatten", [items]) => Value::list(flattened(list(items)?)),
        ("reverselist", [items]) => Value::list(list(items)?.iter().rev().cloned()),
        ("slice", [items, start, end]) => {
            let part = list(items)?.get(count(start)?..count(end)?);
            Value::list(part.ok_or_else(|| lacking("such part of the list"))?.to_vec())
        }
        ("sort", [items]) => {
            let mut words = list(items)?.iter().map(text).collect::<Result<Vec<_>>>()?;
            words.sort();
            Value::list(words.into_iter().map(Value::from))
        }
        ("setunion", [_, ..]) => set(&lists()?.concat()),
        ("setintersection", [_, ..]) | ("setsubtract", [_, _]) => {
            let mut lists = lists()?;
            let mut remaining = lists.remove(0);
            for other in lists {
                let other: HashSet<String> = other.iter().map(json).collect();
                remaining.retain(|item| other.contains(&json(item)) == (name == "setintersection"));
            }
            set(&remaining)
        }
        ("setproduct", [_, _, ..]) => product(&lists()?, limits)?,
        _ => return Ok(None),
    }))
}

fn distinct(items: &[Value]) -> Vec<Value> {
    let mut seen = HashSet::new();
    items.iter().filter(|item| seen.insert(json(item))).cloned().collect()
}

fn set(items: &[Value]) -> Value {
    let mut items = distinct(items);
    let size = |item: &Value| if let Value::Float(number) = item { *number } else { 0.0 };
    items.sort_by(|a, b| size(a).total_cmp(&size(b)).then_with(|| a.to_text().cmp(&b.to_text())));
    Value::list(items)
}

fn flattened(items: &[Value]) -> Vec<Value> {
    let spread =
        |item: &Value| list(item).map_or_else(|_| vec![item.clone()], |inner| flattened(inner));
    items.iter().flat_map(spread).collect()
}

fn product(lists: &[Vec<Value>], limits: &Limits) -> Result<Value> {
    let mut rows = vec![Vec::new()];
    for items in lists {
        limits.nodes.check(rows.len().saturating_mul(items.len()).saturating_mul(lists.len()))?;
        let longer = |row: &Vec<Value>, item: &Value| row.iter().chain([item]).cloned().collect();
        rows =
            rows.iter().flat_map(|row| items.iter().map(move |item| longer(row, item))).collect();
    }
    Ok(Value::list(rows.into_iter().map(Value::list)))
}
