//! A release's values, as helm is to be given them. No secret is left for a command line.

use caulk_secrets::Mask;
use caulk_yaml::{Node, Scalar, Version};

use super::Result;
use crate::{Release, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// The text of a file for `--values`.
    Values(String),
    /// A flag such as `--set`, and its `name=value`.
    Set(&'static str, String),
    /// A name, and the text of a file for `--set-file`.
    Secret(String, String),
}

pub fn inputs(state: &State, release: &Release) -> Result<Vec<Input>> {
    let mask = state.helmfile.secrets().mask();
    let mut inputs: Vec<Input> = state.values(release)?.into_iter().map(Input::Values).collect();
    for (flag, settings) in state.set_flags(release)? {
        inputs.extend(
            hidden(flag, &settings, mask).unwrap_or_else(|| vec![Input::Set(flag, settings)]),
        );
    }
    Ok(inputs)
}

/// Turns `--set` values into files if they hold a secret, which must stay off the command line.
fn hidden(flag: &'static str, settings: &str, mask: &Mask) -> Option<Vec<Input>> {
    if flag == "--set-file" || !(mask.finds(settings) || mask.finds(&unescaped(settings))) {
        return None;
    }
    let (name, value) = settings.split_once('=')?;
    let leaves: Vec<(String, &str)> =
        match value.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
            Some(list) => (0..).map(|at| format!("{name}[{at}]")).zip(split(list, ',')).collect(),
            None => {
                let settings = split(settings, ',').into_iter().filter_map(|it| it.split_once('='));
                settings.map(|(name, value)| (name.to_owned(), value)).collect()
            }
        };
    let input = |(name, written): (String, &str)| {
        let value = unescaped(written);
        let is_number = matches!(Scalar::resolve(&value, Version::V1_2), Scalar::Int(it) if it.to_string() == value);
        if !mask.finds(&value) && !mask.finds(written) {
            Input::Set(flag, format!("{name}={written}"))
        } else if is_number && flag == "--set" && !name.contains('[') {
            // --set-file would make it a string.
            let nest = |value, key| Node::mapping([(unescaped(key), value)]);
            Input::Values(caulk_yaml::emit(
                &split(&name, '.').into_iter().rfold(Node::plain(value), nest),
            ))
        } else {
            Input::Secret(name, value)
        }
    };
    Some(leaves.into_iter().map(input).collect())
}

/// Splits at each `separator` that no backslash escapes.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut is_escaped = false;
    let is_separator = |c: char| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == separator && !was_escaped
    };
    text.split(is_separator).collect()
}

fn unescaped(text: &str) -> String {
    let mut chars = text.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_by_file_and_keeps_its_type() {
        let mask = Mask::default();
        ["hu,sh", "12345"].into_iter().for_each(|secret| mask.add(secret));
        let secret = |name: &str, value: &str| Input::Secret(name.into(), value.into());
        let set = |settings| hidden("--set", settings, &mask);

        assert_eq!(set("a=plain"), None);
        assert_eq!(set(r"a.b=hu\,sh"), Some(vec![secret("a.b", "hu,sh")]));
        assert_eq!(
            set(r"a={x,hu\,sh}"),
            Some(vec![Input::Set("--set", "a[0]=x".into()), secret("a[1]", "hu,sh")])
        );
        assert_eq!(set(r"a\.b.c=12345"), Some(vec![Input::Values("a.b:\n  c: 12345\n".into())]));
        assert_eq!(hidden("--set-string", "a=12345", &mask), Some(vec![secret("a", "12345")]));
    }
}
