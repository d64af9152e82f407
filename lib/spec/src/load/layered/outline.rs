//! Inspects a file's text before it is rendered.

use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source, Span};
use caulk_layers::{is_template, split_as_yaml};
use caulk_yaml::{Node, parse};

use super::{SUB_FILES, is_layering_key};

/// The template fields and functions that exist only in layered files.
const OWN_WORDS: [&str; 13] = [
    ".Environment",
    ".StateValues",
    "envExec",
    "exec",
    "expandSecretRefs",
    "fetchSecretValue",
    "getOrNil",
    "isDir",
    "isFile",
    "readDir",
    "readDirEntries",
    "readFile",
    "requiredEnv",
];

/// Whether the file holds a Cluster of sealos or sealer, which is never layered.
pub(in crate::load) fn is_sealos_or_sealer(source: &Source) -> bool {
    let declares = |key: &str, word: &str| {
        source.text().lines().any(|line| line.starts_with(key) && line.contains(word))
    };
    declares("kind:", "Cluster")
        && !declares("apiVersion:", "caulk")
        && ["sealos", "sealer", "aliyun"].iter().any(|tool| declares("apiVersion:", tool))
}

/// Whether the file uses any feature that needs layers.
pub(in crate::load) fn uses_layers(source: &Arc<Source>, limits: &Limits) -> bool {
    let parts: Vec<Vec<Span>> =
        split_as_yaml(source).iter().map(|part| top_keys(part, limits)).collect();
    let has = |keys: &[Span], wanted: &str| keys.iter().any(|key| key.text() == wanted);
    let has_later_spec = || {
        let after_first = parts.iter().skip_while(|keys| !has(keys, "spec")).skip(1);
        let mut unnamed = after_first.filter(|keys| !has(keys, "kind") && !has(keys, "apiVersion"));
        unnamed.any(|keys| has(keys, "spec"))
    };
    parts.iter().flatten().any(|key| is_layering_key(key.text()))
        || (source.text().contains(crate::API_VERSION) && has_later_spec())
        || (is_template(source.name()) && words_of_actions(source.text()).any(is_own_word))
}

fn is_own_word(word: &str) -> bool {
    let word = word.trim_start_matches('$');
    let is_start = |own: &&str| word.strip_prefix(own).is_some_and(|rest| rest.starts_with('.'));
    OWN_WORDS.contains(&word) || OWN_WORDS.iter().any(is_start)
}

/// The words between `{{` and `}}`, outside strings and comments.
pub(in crate::load) fn words_of_actions(text: &str) -> impl Iterator<Item = &str> {
    let actions = text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    actions
        .filter(|action| !action.trim_start_matches(['-', ' ']).starts_with("/*"))
        .flat_map(|action| action.split(['"', '`']).step_by(2))
        .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && !"._$".contains(c)))
}

/// Refuses values that are defined in the same part as a template, which would be rendered without
/// them.
pub(super) fn check_order(file: &Arc<Source>, limits: &Limits) -> Result<(), Diagnostic> {
    for part in split_as_yaml(file) {
        let keys = top_keys(&part, limits);
        let find = |names: &[&str]| keys.iter().find(|key| names.contains(&key.text()));
        let Some(values) = find(&["environments", "values"]) else { continue };
        let own = find(&["spec", "metadata", SUB_FILES]).filter(|_| is_template(file.name()));
        let of_bases = find(&["bases"]).filter(|key| block_of(key).contains(".gotmpl"));
        if let Some(user) = own.or(of_bases) {
            let message = format!("`{}` and `{}` stand in one part", values.text(), user.text());
            return Err(Diagnostic::error(message)
                .label(values, "these values reach only later parts")
                .at(user)
                .help(format!("put `{}` first, with a line `---` after it", values.text())));
        }
    }
    Ok(())
}

/// The text from a top-level key to the next.
fn block_of(key: &Span) -> &str {
    let rest = &key.source().text()[key.range().start..];
    let is_next = |at: &usize| rest[at + 1..].starts_with(|c: char| c.is_ascii_alphabetic());
    &rest[..rest.match_indices('\n').map(|(at, _)| at).find(is_next).unwrap_or(rest.len())]
}

/// Finds the top-level keys. A template is not yet valid YAML, so they are recognised by being at
/// the start of a line.
fn top_keys(part: &Arc<Source>, limits: &Limits) -> Vec<Span> {
    let mut keys = Vec::new();
    let mut start = 0;
    for line in part.text().split_inclusive(['\n', '\r']) {
        let name = line.split_once(':').map(|(name, _)| name.trim_end());
        let name = name.filter(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic()));
        keys.extend(name.map(|name| Span::new(part, start..start + name.len())));
        start += line.len();
    }
    if keys.is_empty() {
        // The file may be JSON, or indented as a whole.
        let documents = parse(part, limits).unwrap_or_default();
        let entries = documents.iter().filter_map(Node::as_mapping).flat_map(|it| it.entries());
        keys.extend(entries.filter_map(|(key, _)| without_quotes(key.span()?)));
    }
    keys
}

fn without_quotes(key: &Span) -> Option<Span> {
    let range = key.range();
    let quote = usize::from(key.text().starts_with(['"', '\'']));
    Some(Span::new(key.source(), range.start + quote..range.end.checked_sub(quote)?))
}
