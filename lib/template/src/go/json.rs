//! JSON as Go's `encoding/json` writes it, and reads it into `interface{}`.

use super::quote::runes;
use crate::error::Result;
use crate::{Text, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Compact,
    /// Compact, with `<`, `>` and `&` left as they are.
    Raw,
    Indented,
}

pub(crate) fn write(value: &Value, style: Style) -> Result<String> {
    let mut writer = Writer { out: String::new(), style, level: 0 };
    writer.value(value)?;
    Ok(writer.out)
}

pub(crate) fn read(text: &str) -> Result<Value> {
    let json = serde_json::from_str(text).map_err(|error| format!("invalid JSON: {error}"))?;
    Ok(from_json(json))
}

fn from_json(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Nil,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => number.as_f64().map_or(Value::Nil, Value::Float),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::list(items.into_iter().map(from_json)),
        Json::Object(entries) => {
            Value::map(entries.into_iter().map(|(key, item)| (key, from_json(item))))
        }
    }
}

pub(crate) fn float(number: f64) -> Result<String> {
    if !number.is_finite() {
        return Err("JSON has no way to write infinity or NaN".into());
    }
    Ok(match number.abs() {
        1e21.. => format!("{number:e}").replace('e', "e+"),
        size if size != 0.0 && size < 1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    })
}

struct Writer {
    out: String,
    style: Style,
    level: usize,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Nil => self.out += "null",
            Value::List(list) if list.is_nil() => self.out += "null",
            Value::Bool(truth) => self.out += &truth.to_string(),
            Value::Int(bits, int_type) => self.out += &int_type.widen(*bits).to_string(),
            Value::Float(number) => self.out += &float(*number)?,
            Value::Complex(..) => return Err("JSON has no way to write a complex number".into()),
            Value::Text(text) => self.string(text),
            Value::Object(object) if object.members().is_empty() => self.value(&object.data())?,
            Value::Object(object) => {
                self.collection(['{', '}'], object.members(), |writer, (name, item)| {
                    writer.entry(&(*name).into(), item)
                })?;
            }
            Value::List(list) => self.collection(['[', ']'], list, Self::value)?,
            Value::Map(map) => self.collection(['{', '}'], &map.entries(), |writer, entry| {
                writer.entry(&entry.0, &entry.1)
            })?,
        }
        Ok(())
    }

    fn entry(&mut self, key: &Text, value: &Value) -> Result<()> {
        self.string(key);
        self.out += if self.style == Style::Indented { ": " } else { ":" };
        self.value(value)
    }

    fn collection<T>(
        &mut self,
        [opening, closing]: [char; 2],
        items: &[T],
        write: impl Fn(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        self.out.push(opening);
        self.level += 1;
        for (position, item) in items.iter().enumerate() {
            self.out += if position > 0 { "," } else { "" };
            self.new_line();
            write(self, item)?;
        }
        self.level -= 1;
        if !items.is_empty() {
            self.new_line();
        }
        self.out.push(closing);
        Ok(())
    }

    fn new_line(&mut self) {
        if self.style == Style::Indented {
            self.out.extend(["\n", &"  ".repeat(self.level)]);
        }
    }

    fn string(&mut self, text: &[u8]) {
        self.out.push('"');
        for rune in runes(text) {
            match rune {
                Err(_) => self.out += "\\ufffd",
                Ok(c @ ('"' | '\\')) => self.out.extend(['\\', c]),
                Ok('\x08') => self.out += "\\b",
                Ok('\x0c') => self.out += "\\f",
                Ok('\n') => self.out += "\\n",
                Ok('\r') => self.out += "\\r",
                Ok('\t') => self.out += "\\t",
                Ok(c @ ('<' | '>' | '&')) if self.style == Style::Raw => self.out.push(c),
                Ok(c @ ('\0'..='\x1f' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}')) => {
                    self.out += &format!("\\u{:04x}", u32::from(c));
                }
                Ok(c) => self.out.push(c),
            }
        }
        self.out.push('"');
    }
}
