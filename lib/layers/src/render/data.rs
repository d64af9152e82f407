//! The functions that only compute, where helmfile's differ from Sprig's or helm's.

use caulk_base::{Diagnostic, Source};
use caulk_template::{Context, Functions, Map, Rest, TemplateError, Text, Tree, Value};
use caulk_yaml::emit_as_helmfile;

type Result<T> = std::result::Result<T, TemplateError>;

pub(super) fn register(functions: &mut Functions) {
    functions.add("toYaml", |Tree(value): Tree| emit_as_helmfile(&value.to_node()));
    functions.add("fromYaml", from_yaml);
    functions.add("fromJson", |text: String| Value::from_json(&text).unwrap_or_default());
    functions.add("get", get);
    functions.add("getOrNil", |path: String, from: Value| find(&path, from).unwrap_or_default());
    functions.add("sprigGet", |map: Map, key: Text| map.get(key).unwrap_or_else(|| "".into()));
    functions.add("setValueAtPath", set_value_at_path);
    functions.add("required", |message: String, value: Value| -> Result<Value> {
        match &value {
            Value::Nil => Err(message.into()),
            Value::Text(text) if text.is_empty() => Err(message.into()),
            _ => Ok(value),
        }
    });
    functions.add("requiredEnv", |context: &mut Context<'_>, name: String| -> Result<String> {
        let found = context.options().env.iter().rfind(|(key, _)| *key == name);
        let value = found.map(|(_, value)| value.clone()).filter(|value| !value.is_empty());
        value.ok_or_else(|| format!("the environment variable `{name}` is not set").into())
    });
    functions.add("include", |context: &mut Context<'_>, name: String, data: Value| {
        context.include(&name, &data)
    });
    functions.add("tpl", |context: &mut Context<'_>, text: String, data: Value| {
        context.render(&Source::new("the text given to tpl", text), &data)
    });
}

fn from_yaml(context: &mut Context<'_>, text: Text) -> Result<Value> {
    // The text may be a secret, so an error gives its line and does not quote it.
    let unquoted = |mut error: Diagnostic| match std::mem::take(&mut error.labels).first() {
        Some(label) => error.context(format!("line {}", label.span.line())),
        None => error,
    };
    let source = Source::decode("the text", &text).map_err(unquoted)?;
    let documents = caulk_yaml::parse(&source, &context.options().limits);
    let documents = documents.map_err(|error| unquoted(error.into()))?;
    Ok(documents.first().map(Value::from_node_with_times).unwrap_or_default())
}

/// Why a path leads nowhere.
enum Absence<'a> {
    NoKey(&'a str),
    /// The path led through a value that is not a map. This is an error even if there is a default.
    NoMap(&'a str, Value),
}

fn find(path: &str, mut value: Value) -> std::result::Result<Value, Absence<'_>> {
    for key in path.split_terminator('.') {
        let found = match &value {
            Value::Map(map) => map.get(key),
            Value::Object(object) => object.field(key),
            _ => return Err(Absence::NoMap(key, value)),
        };
        value = found.ok_or(Absence::NoKey(key))?;
    }
    Ok(value)
}

/// The release that a template is rendered for, if there is one.
pub(super) fn release_of(data: &Value) -> [String; 2] {
    let text = |path| find(path, data.clone()).unwrap_or_default().to_text().to_string();
    ["Release.Namespace", "Release.Name"].map(text)
}

/// `get PATH [DEFAULT] FROM`.
fn get(path: String, Rest(mut rest): Rest<Value>) -> Result<Value> {
    let (Some(from), default, true) = (rest.pop(), rest.pop(), rest.is_empty()) else {
        return Err("takes a path, perhaps a default, and a map".into());
    };
    match find(&path, from) {
        Ok(value) => Ok(value),
        Err(Absence::NoKey(key)) => default.ok_or_else(|| {
            TemplateError::new(format!("`{path}` has no value: there is no key `{key}`"))
                .help("give a default after the path, or use `getOrNil`")
        }),
        Err(Absence::NoMap(key, found)) => {
            Err(TemplateError::new(format!("cannot take `{key}` from {}", found.describe()))
                .help("in a helmfile the map comes last; Sprig's function is `sprigGet`"))
        }
    }
}

fn set_value_at_path(path: String, value: Value, values: Map) -> Result<Map> {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", &path));
    let Ok(Value::Map(map)) = find(parent, values.clone().into()) else {
        return Err(format!("cannot set `{path}`: there is no map at `{parent}`").into());
    };
    map.insert(key.into(), value);
    Ok(values)
}
