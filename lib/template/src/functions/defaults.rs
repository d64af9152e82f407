//! Choosing between values, and asking what a value is.

use crate::error::Result;
use crate::{Functions, Rest, Tree, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add("default", |fallback: Value, Rest(given): Rest<Value>| {
        given.into_iter().next().filter(Value::is_true).unwrap_or(fallback)
    });
    functions.add("empty", |value: Value| !value.is_true());
    functions.add("coalesce", |Rest(values): Rest<Value>| {
        values.into_iter().find(Value::is_true).unwrap_or_default()
    });
    functions.add("all", |Rest(values): Rest<Value>| values.iter().all(Value::is_true));
    functions.add("any", |Rest(values): Rest<Value>| values.iter().any(Value::is_true));
    functions.add("ternary", |yes: Value, no: Value, test: bool| if test { yes } else { no });
    functions.add("fail", |message: String| -> Result<Value> { Err(message.into()) });

    functions.add("typeOf", |value: Value| value.type_name());
    functions.add("typeIs", |name: String, value: Value| value.type_name() == name);
    functions.add("typeIsLike", |name: String, value: Value| {
        let actual = value.type_name();
        actual == name || actual.strip_prefix('*') == Some(&name)
    });
    functions.add("kindOf", |value: Value| value.kind());
    functions.add("kindIs", |name: String, value: Value| value.kind() == name);
    functions.add("deepEqual", |Tree(a): Tree, Tree(b): Tree| a == b);
    functions.add_all(&["deepCopy", "mustDeepCopy"], |Tree(value): Tree| match value {
        Value::Nil => Err(super::parameter::mismatch("something to copy", &value)),
        _ => Ok(value.deep_copy()),
    });
}
