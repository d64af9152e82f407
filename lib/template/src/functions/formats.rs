//! To and from YAML, JSON and TOML.
//!
//! As in helm and sealos, text that cannot be read gives a map with the key `Error`, or a list
//! that holds the message.

use caulk_base::{Diagnostic, Limits, Source};
use caulk_yaml::{emit_as_kubernetes, parse_allowing_repeats};

use super::parameter::mismatch;
use crate::error::Result;
use crate::go::json::{self, Style};
use crate::go::toml;
use crate::{Context, Element, Functions, List, Map, Text, Tree, Value};

/// The inner error is shown to the template as a value. The outer one ends the rendering.
type Reading = Result<Result<Value>>;

type Reader = fn(&mut Context<'_>, &Text) -> Reading;

pub(super) fn register(functions: &mut Functions) {
    for (names, style) in [
        (["toJson", "mustToJson"], Style::Compact),
        (["toRawJson", "mustToRawJson"], Style::Raw),
        (["toPrettyJson", "mustToPrettyJson"], Style::Indented),
    ] {
        functions.add_all(&names, move |Tree(value): Tree| json::write(&value, style));
    }
    functions.add("toYaml", |Tree(value): Tree| {
        let mut yaml = emit_as_kubernetes(&value.to_node());
        yaml.pop();
        yaml
    });
    functions.add("toToml", |context: &mut Context<'_>, Tree(value): Tree| {
        toml::write(&value, context.options().limits.template_bytes)
    });
    functions
        .add("mustFromJson", |context: &mut Context<'_>, text: Text| read_json(context, &text)?);

    let readers: [(_, _, Reader); 2] =
        [("fromYaml", "fromYamlArray", read_yaml), ("fromJson", "fromJsonArray", read_json)];
    for (for_map, for_list, read) in readers {
        functions.add(for_map, move |context: &mut Context<'_>, text: Text| {
            read(context, &text).map(as_map)
        });
        functions.add(for_list, move |context: &mut Context<'_>, text: Text| {
            read(context, &text).map(as_list)
        });
    }
}

fn read_json(context: &mut Context<'_>, text: &Text) -> Reading {
    // Nearly every node has a comma, so a text that is far too large is never built.
    context.allow_items(text.iter().filter(|byte| **byte == b',').count())?;
    let value = json::read(&text.lossy());
    if let Ok(value) = &value {
        context.allow_walk(value)?;
    }
    Ok(value)
}

/// Reads the first document.
fn read_yaml(context: &mut Context<'_>, text: &Text) -> Reading {
    let limits = &context.options().limits;
    let parsed = Source::decode("text", text).and_then(|source| {
        parse_allowing_repeats(&source, limits, &mut Vec::new()).map_err(Into::into)
    });
    let value = match parsed {
        Ok(documents) => documents.first().map(Value::from_node_as_json).unwrap_or_default(),
        Err(error) if is_over_a_limit(&error, limits) => {
            return Err(Diagnostic { labels: Vec::new(), ..error }.into());
        }
        Err(error) => return Ok(Err(error.to_string().into())),
    };
    context.allow_walk(&value)?;
    Ok(Ok(value))
}

fn is_over_a_limit(error: &Diagnostic, limits: &Limits) -> bool {
    let help = error.help.as_deref().unwrap_or_default();
    [limits.file_bytes, limits.nesting, limits.nodes]
        .iter()
        .any(|limit| help.contains(limit.setting))
}

fn as_map(read: Result<Value>) -> Value {
    let error = match read {
        Ok(Value::Nil) => return Map::default().into(),
        Ok(map @ Value::Map(_)) => return map,
        Ok(other) => mismatch("a map", &other),
        Err(error) => error,
    };
    Value::map([("Error".to_owned(), error.message().into())])
}

fn as_list(read: Result<Value>) -> Value {
    let error = match read {
        Ok(Value::Nil) => return List::of(Element::Any, []).into(),
        Ok(list @ Value::List(_)) => return list,
        Ok(other) => mismatch("a list", &other),
        Err(error) => error,
    };
    Value::list([error.message().into()])
}
