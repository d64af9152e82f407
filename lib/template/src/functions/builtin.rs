//! The functions of `text/template` itself, but for comparisons, `and` and `or`.

use super::parameter::mismatch;
use crate::error::Result;
use crate::go::printf::{plain, sprint, sprintf};
use crate::go::quote::{is_printable, runes};
use crate::go::url;
use crate::{Context, Functions, IntType, Rest, TemplateError, Text, Tree, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add("not", |value: Value| !value.is_true());
    functions.add("len", len);
    functions.add("index", |value: Value, Rest(keys): Rest<Value>| {
        if value.is_nil() {
            return Err(mismatch("a list, a map or a string", &value));
        }
        keys.iter().try_fold(value, index)
    });
    // `call` always fails, since no value is ever a function.
    functions.add("call", |callee: Value, _: Rest<Value>| -> Result<Value> {
        Err(mismatch("a function", &callee))
    });
    functions.add("print", |values: Rest<Tree>| sprint(&values.values()));
    functions.add("println", |values: Rest<Tree>| {
        [bstr::join(" ", values.values().iter().map(plain)), b"\n".to_vec()].concat()
    });
    functions.add("printf", printf);
    functions.add("html", |values: Rest<Tree>| escape_html(&joined(values)));
    functions.add("js", |values: Rest<Tree>| escape_js(&joined(values)));
    functions.add("urlquery", |values: Rest<Tree>| url::escape(&joined(values), url::Part::Query));
}

fn len(value: Value) -> Result<usize> {
    match &value {
        Value::Text(text) => Ok(text.len()),
        Value::List(list) => Ok(list.len()),
        Value::Map(map) => Ok(map.len()),
        other => Err(mismatch("a list, a map or a string", other)),
    }
}

fn index(value: Value, key: &Value) -> Result<Value> {
    match (&value, key) {
        (Value::Map(map), Value::Text(key)) => {
            Ok(map.get(key).unwrap_or_else(|| map.element().zero()))
        }
        (Value::Map(_), other) => Err(mismatch("a string", other)),
        (Value::List(list), _) => Ok(list[position(key, list.len())?].clone()),
        (Value::Text(text), _) => {
            Ok(Value::Int(text[position(key, text.len())?].into(), IntType::Uint8))
        }
        (other, _) => Err(mismatch("a list, a map or a string", other)),
    }
}

fn position(key: &Value, length: usize) -> Result<usize> {
    let Value::Int(number, _) = key else { return Err(mismatch("an int", key)) };
    usize::try_from(*number).ok().filter(|&position| position < length).ok_or_else(|| {
        TemplateError::new(format!("{number} is out of range for a length of {length}"))
            .help("positions count from 0")
    })
}

fn printf(context: &mut Context<'_>, format: Text, values: Rest<Tree>) -> Result<Vec<u8>> {
    Ok(sprintf(&format, &values.values(), context.options().limits.template_bytes)?)
}

/// The text that the escaping functions work on.
fn joined(values: Rest<Tree>) -> Vec<u8> {
    let shown = |value: Value| if value.is_nil() { "<no value>".into() } else { value };
    sprint(&values.values().into_iter().map(shown).collect::<Vec<_>>())
}

fn escape_html(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for byte in text {
        out.extend_from_slice(match byte {
            0 => "\u{fffd}".as_bytes(),
            b'"' => b"&#34;",
            b'\'' => b"&#39;",
            b'&' => b"&amp;",
            b'<' => b"&lt;",
            b'>' => b"&gt;",
            _ => std::slice::from_ref(byte),
        });
    }
    out
}

fn escape_js(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for rune in runes(text) {
        match rune {
            Err(byte) => out.push(byte),
            Ok(c @ ('\\' | '\'' | '"')) => out.extend([b'\\', c as u8]),
            Ok(c) if "<>&=".contains(c) || (!is_printable(c) && c != '\x7f') => {
                out.extend(format!("\\u{:04X}", u32::from(c)).bytes());
            }
            Ok(c) => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    out
}
