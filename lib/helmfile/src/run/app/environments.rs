//! The names of a helmfile's environments, read from its text.
//!
//! Loading would tell them too, but a file may load only in one that it defines.

use caulk_base::{Limits, Source};
use caulk_yaml::{Node, parse};

pub(super) fn named_in(text: &str, limits: &Limits) -> Vec<String> {
    let mut names = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(rest) = line.strip_prefix("environments:") else { continue };
        let is_inner = |line: &&str| line.is_empty() || line.starts_with([' ', '#', '{']);
        let block: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_inner)).collect();
        let whole = Source::new("environments", format!("{rest}\n{}", block.join("\n")));
        match parse(&whole, limits).unwrap_or_default().first().and_then(Node::as_mapping) {
            Some(environments) => names.extend(environments.keys().map(str::to_owned)),
            None => names.extend(outermost_keys(&block)),
        }
    }
    names
}

/// Reads keys from lines that YAML cannot parse, because they hold template actions or aliases.
fn outermost_keys(lines: &[&str]) -> Vec<String> {
    let key = |line: &&str| {
        let name = line.trim_start().split_once(':')?.0.trim_matches(['"', '\'']);
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        is_name.then(|| (line.len() - line.trim_start().len(), name.to_owned()))
    };
    let keys: Vec<(usize, String)> = lines.iter().filter_map(key).collect();
    let least = keys.iter().map(|(indent, _)| *indent).min();
    keys.into_iter().filter(|(indent, _)| Some(*indent) == least).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_in_yaml_and_in_templates() {
        let names = |text| named_in(text, &Limits::default()).join(" ");
        assert_eq!(names("environments: {a: {}, b: }\n---\nenvironments:\n  c:\nx: 1"), "a b c");
        let template =
            "environments:\n{{- if true }}\n  a: *shared\n  b:\n    values: []\n{{- end }}";
        assert_eq!(names(template), "a b");
    }
}
