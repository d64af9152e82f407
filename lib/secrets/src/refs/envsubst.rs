//! `$NAME`, `${NAME}`, and the shell's forms with a default.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;

type Env = BTreeMap<String, String>;

pub(super) fn expand(text: &str, env: &Env) -> Result<String, Diagnostic> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        if let Some(inside) = after.strip_prefix('{') {
            let unclosed = || Diagnostic::error("a `${` is not closed");
            let (inside, after) = inside.split_once('}').ok_or_else(unclosed)?;
            expanded += &braced(inside, env)?;
            rest = after;
        } else if let (name, after) = split_name(after)
            && !name.is_empty()
        {
            expanded.extend(env.get(name).map(String::as_str));
            rest = after;
        } else {
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    Ok(expanded + rest)
}

fn braced(inside: &str, env: &Env) -> Result<String, Diagnostic> {
    let (name, rest) = split_name(inside);
    let (operator, counts_empty) = rest.strip_prefix(':').map_or((rest, true), |it| (it, false));
    let value = env.get(name).filter(|value| counts_empty || !value.is_empty());
    match (operator.split_at_checked(1), value) {
        (Some(("-" | "=", word)), None) | (Some(("+", word)), Some(_)) => expand(word, env),
        (Some(("-" | "=" | "+", _)), value) => Ok(value.cloned().unwrap_or_default()),
        (_, value) if rest.is_empty() => Ok(value.cloned().unwrap_or_default()),
        _ => Err(Diagnostic::error(format!("`${{{inside}}}` is not supported"))),
    }
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_a_shell() {
        let env = Env::from([("A".into(), "a".into()), ("EMPTY".into(), String::new())]);
        let text = "$A/${A}b/$NONE/${EMPTY-x}/${EMPTY:-x}/${NONE=$A}/${A:+y}/$$A/$";
        assert_eq!(expand(text, &env).unwrap(), "a/ab///x/a/y/$A/$");
        assert!(expand("${A", &env).is_err() && expand("${A%b}", &env).is_err());
    }
}
