//! ConfigMaps and Secrets from literals, files and env files.

mod absorb;
mod env;
mod hash;
mod iam;

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, Span};
use caulk_yaml::{Mapping, Node, Style};

pub(crate) use self::absorb::absorb;
pub(crate) use self::hash::add_hashes;
pub(crate) use self::iam::IamPolicy;
use crate::context::Context;
use crate::files::Root;
use crate::model::{Generator, GeneratorOptions, Pairs, Text};
use crate::resource::{Resource, Switch};
use crate::{Result, tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    ConfigMap,
    Secret,
}

struct Pair {
    key: String,
    value: Vec<u8>,
    span: Option<Span>,
}

pub(crate) fn generate(
    kind: Kind,
    generator: &Generator,
    shared: Option<&GeneratorOptions>,
    root: &Root<'_>,
    context: &mut Context,
) -> Result<Resource> {
    if generator.name.is_empty() {
        return Err(Diagnostic::error("this generator has no `name`"));
    }
    if !matches!(generator.behavior.as_str(), "" | "create" | "merge" | "replace") {
        let warning = Diagnostic::warning("this `behavior` is unknown, and is taken as `create`");
        context.warnings.push(
            warning.at(&generator.behavior.span).help("write `create`, `merge` or `replace`"),
        );
    }
    let options: Vec<_> = shared.into_iter().chain(&generator.options).collect();
    let mut metadata = Node::mapping([("name", tree::string(&generator.name))]);
    if !generator.namespace.is_empty() {
        metadata.insert("namespace", tree::string(&generator.namespace));
    }
    set_pairs(&mut metadata, "labels", options.iter().map(|options| &options.labels));
    set_pairs(&mut metadata, "annotations", options.iter().map(|options| &options.annotations));

    let name = if kind == Kind::Secret { "Secret" } else { "ConfigMap" };
    let mut node =
        Node::mapping([("apiVersion", Node::string("v1")), ("kind", Node::string(name))]);
    node.insert("metadata", metadata);
    fill(&mut node, kind, data(generator, root, context)?);
    match (kind, generator.r#type.as_str()) {
        (Kind::Secret, "") => _ = node.insert("type", Node::string("Opaque")),
        (Kind::Secret, given) => _ = node.insert("type", tree::string(given)),
        (Kind::ConfigMap, "") => {}
        (Kind::ConfigMap, _) => {
            return Err(Diagnostic::error("a ConfigMap has no `type`").at(&generator.r#type.span));
        }
    }
    if let Some(asked) = options.iter().map(|it| &it.immutable).find(|it| it.value) {
        node.insert("immutable", Node::plain("true").with_span(asked.span.clone()));
    }
    context.spend_on(&node, 0)?;
    let mut resource = Resource::new(node, &context.schema);
    if !options.iter().any(|options| options.disable_name_suffix_hash) {
        resource.turn_on(Switch::NEEDS_HASH);
    }
    resource.set_behavior(&generator.behavior);
    Ok(resource)
}

fn set_pairs<'a>(metadata: &mut Node, field: &str, layers: impl Iterator<Item = &'a Pairs>) {
    let pairs =
        layers.flatten().map(|(key, value)| (key, tree::styled(value, Style::SingleQuoted)));
    let pairs = Node::mapping(pairs);
    if !tree::is_empty(&pairs) {
        metadata.insert(field, pairs);
    }
}

fn data(
    generator: &Generator,
    root: &Root<'_>,
    context: &mut Context,
) -> Result<BTreeMap<String, Pair>> {
    let mut pairs = Vec::new();
    let older = Some(&generator.env).filter(|env| !env.is_empty());
    for path in generator.envs.iter().chain(older) {
        let read = root.source(path).and_then(|source| env::read(&source, &mut context.warnings));
        pairs.extend(read.map_err(|error| error.at(&path.span))?);
    }
    for text in &generator.literals {
        pairs.push(literal(text)?);
    }
    for text in &generator.files {
        pairs.push(file(text, root).map_err(|error| error.at(&text.span))?);
    }
    let mut data = BTreeMap::<String, Pair>::new();
    for pair in pairs {
        if let Some(first) = data.get(&pair.key) {
            let places: Vec<_> =
                [&first.span, &pair.span].into_iter().flatten().map(env::place).collect();
            let message =
                format!("the key `{}` is given twice: at {}", pair.key, places.join(" and at "));
            return Err(Diagnostic::error(message).help(
                "keep one; to override a value, use a second generator with `behavior: merge`",
            ));
        }
        data.insert(pair.key.clone(), pair);
    }
    Ok(data)
}

fn literal(text: &Text) -> Result<Pair> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .ok_or_else(|| Diagnostic::error("a literal is written `KEY=value`").at(&text.span))?;
    let value = env::unquoted(value).unwrap_or(value).into();
    Ok(Pair { key: key.to_owned(), value, span: text.span.clone() })
}

fn file(text: &Text, root: &Root<'_>) -> Result<Pair> {
    let (key, path) =
        text.split_once('=').unwrap_or((text.rsplit('/').next().unwrap_or(text), text));
    if key.is_empty() || path.is_empty() || path.contains('=') {
        return Err(Diagnostic::error("a file is written `PATH` or `KEY=PATH`, with no other `=`"));
    }
    Ok(Pair { key: key.to_owned(), value: root.read(path)?, span: text.span.clone() })
}

fn fill(object: &mut Node, kind: Kind, data: BTreeMap<String, Pair>) {
    let mut text = Mapping::default();
    let mut binary = Mapping::default();
    for (key, pair) in data {
        match (kind, std::str::from_utf8(&pair.value)) {
            (Kind::Secret, _) => text.insert(&key, base64(&pair.value)),
            (Kind::ConfigMap, Ok(value)) => text.insert(&key, tree::string(value)),
            (Kind::ConfigMap, Err(_)) => binary.insert(&key, base64(&pair.value)),
        };
    }
    if kind == Kind::Secret || !text.is_empty() {
        object.insert("data", text.into());
    }
    if !binary.is_empty() {
        object.insert("binaryData", binary.into());
    }
}

fn base64(bytes: &[u8]) -> Node {
    const WIDTH: usize = 70;
    let text = BASE64_STANDARD.encode(bytes);
    if text.len() < WIDTH {
        return tree::string(&text);
    }
    let lines = (0..text.len()).step_by(WIDTH).map(|at| &text[at..text.len().min(at + WIDTH)]);
    tree::string(&lines.flat_map(|line| [line, "\n"]).collect::<String>())
}
