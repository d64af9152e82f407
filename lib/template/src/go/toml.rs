//! TOML as helm's and sealos' `toToml` writes it.

use caulk_base::Limit;

use super::quote::chars;
use crate::error::Result;
use crate::{Map, Text, Value};

pub(crate) fn write(value: &Value, limit: Limit) -> Result<String> {
    let mut writer = Writer { out: String::new(), path: Vec::new(), limit };
    match value {
        Value::Map(map) => writer.table(map)?,
        other => writer.out = inline(other)?,
    }
    Ok(writer.out)
}

struct Writer {
    out: String,
    path: Vec<String>,
    /// Every header repeats its whole path, so the text can be far larger than the value.
    limit: Limit,
}

impl Writer {
    fn table(&mut self, map: &Map) -> Result<()> {
        self.limit.check(self.out.len())?;
        let indent = "  ".repeat(self.path.len());
        for (name, value) in ordered(map) {
            self.path.push(key(&name));
            let path = || self.path.join(".");
            match &value {
                Value::Map(inner) => {
                    let gap = if self.path.len() == 1 && !self.out.is_empty() { "\n" } else { "" };
                    self.out += &format!("{gap}{indent}[{}]\n", path());
                    self.table(inner)?;
                }
                Value::List(items) if is_table(&value) => {
                    let header = format!("{indent}[[{}]]\n", path());
                    for inner in items.iter().filter_map(as_map) {
                        self.out.extend([if self.out.is_empty() { "" } else { "\n" }, &header]);
                        self.table(inner)?;
                    }
                }
                other => self.out += &format!("{indent}{} = {}\n", key(&name), inline(other)?),
            }
            self.path.pop();
        }
        Ok(())
    }
}

fn as_map(value: &Value) -> Option<&Map> {
    if let Value::Map(map) = value { Some(map) } else { None }
}

/// A map, or a list of nothing but maps.
fn is_table(value: &Value) -> bool {
    match value {
        Value::List(items) => !items.is_empty() && items.iter().all(|item| as_map(item).is_some()),
        other => as_map(other).is_some(),
    }
}

/// Tables come last, and nil is left out.
fn ordered(map: &Map) -> Vec<(Text, Value)> {
    let mut entries = map.entries();
    entries.retain(|(_, value)| match value {
        Value::List(list) => !list.is_nil(),
        other => !other.is_nil(),
    });
    entries.sort_by_cached_key(|(_, value)| is_table(value));
    entries
}

fn inline(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Nil | Value::Complex(..) => {
            return Err(format!("TOML has no way to write {}", value.describe()).into());
        }
        Value::Bool(truth) => truth.to_string(),
        Value::Int(bits, int_type) => int_type.widen(*bits).to_string(),
        Value::Float(number) if !number.is_finite() => number.to_string().to_lowercase(),
        Value::Float(_) => {
            let text = value.to_text().to_string();
            if text.contains(['.', 'e']) { text } else { text + ".0" }
        }
        Value::Text(text) => quoted(text),
        Value::Object(object) => inline(&object.data())?,
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Result<Vec<_>>>()?.join(", "))
        }
        Value::Map(map) => {
            let pair =
                |(name, item): (Text, Value)| Ok(format!("{} = {}", key(&name), inline(&item)?));
            format!(
                "{{{}}}",
                ordered(map).into_iter().map(pair).collect::<Result<Vec<_>>>()?.join(", ")
            )
        }
    })
}

fn key(name: &Text) -> String {
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    if !name.is_empty() && name.iter().all(is_bare) { name.to_string() } else { quoted(name) }
}

fn quoted(text: &[u8]) -> String {
    let mut out = String::from('"');
    for c in chars(text) {
        match "\"\\\x08\t\n\x0c\r".find(c) {
            Some(at) => out.extend(['\\', b"\"\\btnfr"[at].into()]),
            None if c.is_ascii_control() => out += &format!("\\u{:04x}", u32::from(c)),
            None => out.push(c),
        }
    }
    out + "\""
}
