//! What `.name` means: a key of a map, or a field or method of an object.

use caulk_base::{Span, did_you_mean};

use super::expressions::Inputs;
use super::{Frame, Maybe};
use crate::error::Result;
use crate::{Map, MissingKey, TemplateError, Value, functions};

impl<'a> Frame<'a, '_> {
    pub(super) fn field(
        &mut self,
        receiver: Maybe,
        name: &Span,
        inputs: Inputs<'a>,
        dot: &Maybe,
    ) -> Result<Maybe> {
        let missing_key = self.context.options().missing_key;
        let receiver = match receiver {
            None if missing_key != MissingKey::Error => return Ok(None),
            receiver => receiver.unwrap_or_default(),
        };
        if let Some(method) = functions::method(&receiver, name.text()) {
            return self.call(&method, name, Some(receiver), inputs, dot);
        }
        let value = match &receiver {
            Value::Map(map) => key(map, name, missing_key)?,
            Value::Object(object) => {
                Some(object.field(name.text()).ok_or_else(|| no_field(&receiver, name))?)
            }
            _ => return Err(no_field(&receiver, name)),
        };
        inputs.refuse(name)?;
        Ok(value)
    }
}

fn key(map: &Map, name: &Span, missing_key: MissingKey) -> Result<Maybe> {
    match (map.get(name.text()), missing_key) {
        (None, MissingKey::Zero) => Ok(Some(map.element().zero())),
        (None, MissingKey::Error) => {
            let keys: Vec<String> = map.entries().iter().map(|(key, _)| key.to_string()).collect();
            Err(TemplateError::new(format!("the map has no key `{}`", name.text()))
                .help(did_you_mean(name.text(), keys.iter().map(String::as_str)))
                .at(name))
        }
        (value, _) => Ok(value),
    }
}

fn no_field(receiver: &Value, name: &Span) -> TemplateError {
    let help = match receiver {
        Value::Nil => "set the value before it, or test that value with `if` or `with`",
        Value::Object(_) => "check its spelling and capitals",
        _ => "inside `range` and `with` the dot is the item; the top is `$`",
    };
    let message = format!("cannot take `.{}` from {}", name.text(), receiver.describe());
    TemplateError::new(message).help(help).at(name)
}
