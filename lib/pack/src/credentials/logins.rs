//! Finds the SSH logins in a text that may be a Clusterfile, or a layer of one.

use caulk_base::{Limits, Source};
use caulk_spec::{Secret, Ssh};
use caulk_yaml::Node;

/// Finds only logins that are written literally. Nothing is rendered, and no reference is followed.
pub(super) fn logins_in(text: &str) -> Vec<Ssh> {
    if !(text.contains("ssh") && (text.contains("passwd") || text.contains("pk"))) {
        return Vec::new();
    }
    let parse = |text: String| {
        let source = Source::new("", text);
        caulk_yaml::parse_allowing_repeats(&source, &Limits::default(), &mut Vec::new()).ok()
    };
    let without_actions = || text.split_inclusive('\n').filter(|it| !it.contains("{{")).collect();
    let documents = parse(text.to_owned()).or_else(|| parse(without_actions()));
    let specs = documents.iter().flatten().filter_map(|document| document.get("spec"));
    let owners = specs.flat_map(|spec| {
        spec.get("hosts").and_then(Node::as_sequence).unwrap_or_default().iter().chain([spec])
    });
    owners.filter_map(|owner| owner.get("ssh")).map(login).collect()
}

fn login(ssh: &Node) -> Ssh {
    let is_value =
        |text: &&str| !(text.is_empty() || text.starts_with("ref+") || text.contains("{{"));
    let field =
        |key| ssh.get(key).filter(|it| !it.is_null())?.text().filter(is_value).map(str::to_owned);
    Ssh {
        passwd: field("passwd").map(Secret::Typed),
        pk: field("pk"),
        pk_data: field("pkData").map(Secret::Typed),
        pk_passwd: field("pkPasswd").map(Secret::Typed),
        ..Ssh::default()
    }
}
