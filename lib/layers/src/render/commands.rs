//! The functions that run programs and fetch secrets.

use std::sync::Arc;

use caulk_template::{Context, Functions, List, Map, Rest, TemplateError, Text, Tree, Value};
use caulk_yaml::Node;

use super::FunctionContext;
use crate::Command;

type Result<T> = std::result::Result<T, TemplateError>;

pub(super) fn register(functions: &mut Functions, place: &Arc<FunctionContext>) {
    let here = Arc::clone(place);
    functions.add(
        "exec",
        move |context: &mut Context<'_>, program: String, arguments: List, input: Rest<Text>| {
            run(&here, context, &Map::default(), &program, &arguments, input)
        },
    );
    let here = Arc::clone(place);
    functions.add(
        "envExec",
        move |context: &mut Context<'_>, env: Map, program: String, arguments: List, input| {
            run(&here, context, &env, &program, &arguments, input)
        },
    );
    let here = Arc::clone(place);
    functions.add("fetchSecretValue", move |reference: String| -> Result<String> {
        let text = here.outside.secrets()?.resolve_text(&reference, &here.folder)?;
        Ok(here.secret_tracker.pass(Node::string(text)).text().unwrap_or_default().to_owned())
    });
    let here = Arc::clone(place);
    functions.add("expandSecretRefs", move |Tree(values): Tree| -> Result<Value> {
        let mut node = values.to_node();
        here.outside.secrets()?.resolve(&mut node, &here.folder)?;
        Ok(Value::from_node_with_times(&here.secret_tracker.pass(node)))
    });
}

fn run(
    place: &FunctionContext,
    context: &Context<'_>,
    added: &Map,
    program: &str,
    arguments: &[Value],
    Rest(input): Rest<Text>,
) -> Result<Vec<u8>> {
    place.allow_insecure()?;
    let mut env = context.options().env.clone();
    for (name, value) in added.entries() {
        env.push((name.to_string(), string(&value)?));
    }
    let command = Command {
        program,
        arguments: &arguments.iter().map(string).collect::<Result<Vec<_>>>()?,
        folder: &place.folder,
        env: &env,
        input: input.first().map_or(&[], |text| text),
    };
    Ok(place.outside.run(&command, context.options().limits.template_bytes)?)
}

fn string(value: &Value) -> Result<String> {
    match value {
        Value::Text(text) => Ok(text.to_string()),
        other => Err(TemplateError::new(format!("expected a string, found {}", other.describe()))
            .help("convert it with `toString`")),
    }
}
