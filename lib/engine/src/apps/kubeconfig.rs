//! Reads the API server, context and namespace that a kubeconfig selects.

use caulk_base::{Limits, Source};
use caulk_yaml::Node;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Endpoint {
    pub(super) server: String,
    pub(super) context: String,
    pub(super) namespace: String,
}

/// `text` has one document for each kubeconfig file, and the first to define an entry wins, as in
/// kubectl. With no `context`, the current one is used. The error says what is missing.
pub(super) fn endpoint(
    text: &str,
    context: Option<&str>,
    limits: &Limits,
) -> Result<Endpoint, String> {
    let source = Source::new("the kubeconfig", text);
    let files = caulk_yaml::parse_allowing_repeats(&source, limits, &mut Vec::new());
    let files = files.map_err(|_| "the kubeconfig is not YAML")?;
    let entry = |list: &str, name: &str, field: &str| {
        let mut all = files.iter().filter_map(|file| file.get(list)?.as_sequence()).flatten();
        all.find(|entry| string(entry, "name") == Some(name))?.get(field)
    };
    let name = context.or_else(|| files.iter().find_map(|file| string(file, "current-context")));
    let name = name.ok_or("no kubeconfig has a current context")?;
    let context = entry("contexts", name, "context")
        .ok_or_else(|| format!("the kubeconfig has no context named {name}"))?;
    let cluster = string(context, "cluster").and_then(|it| entry("clusters", it, "cluster"));
    let server = cluster.and_then(|cluster| string(cluster, "server"));
    let server = server.ok_or_else(|| format!("the context {name} names no server"))?;
    Ok(Endpoint {
        server: without_login(server),
        context: name.to_owned(),
        namespace: string(context, "namespace").unwrap_or("default").to_owned(),
    })
}

pub(super) fn without_login(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn string<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key).filter(|value| !value.is_null())?.as_str().filter(|text| !text.is_empty())
}
