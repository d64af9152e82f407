//! Masks the secrets in a Spec's env and command lines.

pub use caulk_secrets::mask::{HIDDEN, is_sensitive, settings};
use caulk_secrets::mask::{Mask, arguments};

use crate::concealed::SCHEME;
use crate::{Env, Spec, quote};

/// Makes `mask` hide the values of `env` that are credentials by their name or their shape.
pub fn add_env(mask: &Mask, env: &Env) {
    for (key, items) in env.iter() {
        let values = items.iter().filter(|item| !item.starts_with(SCHEME));
        values.for_each(|item| mask.add_variable(key, item));
    }
}

/// Makes `mask` hide each value of `env`, whatever it is called.
pub fn add_whole_env(mask: &Mask, env: &Env) {
    env.iter().flat_map(|(_, items)| items).for_each(|item| mask.add(item));
    add_env(mask, env);
}

/// Calls [`add_env`] for each env of a Spec.
pub fn add_spec(mask: &Mask, spec: &Spec) {
    let of_apps = spec
        .apps
        .iter()
        .flat_map(|app| app.launch.shell.iter().map(|shell| &shell.envs).chain([&app.env]));
    let of_images = spec.image.iter().map(|entry| &entry.env);
    let of_hosts = spec.hosts.iter().map(|host| &host.env);
    of_apps.chain(of_images).chain(of_hosts).chain([&spec.env]).for_each(|env| add_env(mask, env));
}

/// One `KEY=value`, with any secret masked.
pub fn assignment(mask: &Mask, key: &str, value: &str) -> String {
    let shown = if is_sensitive(key) { HIDDEN.to_owned() } else { settings(&mask.hide(value)) };
    format!("{key}={shown}")
}

/// A program and its arguments as one line, with any secret masked.
pub fn argv(words: &[String]) -> String {
    let shown = |word: Option<String>| word.map_or(HIDDEN.to_owned(), |it| quote(&it).into_owned());
    arguments(words).into_iter().map(shown).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sensitive_values_are_hidden_wherever_they_stand() {
        let shown = |key, value| assignment(&Mask::default(), key, value);
        assert_eq!(shown("DB_PASSWORD", "a b"), "DB_PASSWORD=********");
        assert_eq!(
            shown("OPTS", "--set a=1,auth.token='x y' -n b"),
            "OPTS=--set a=1,auth.token=******** -n b"
        );
        assert_eq!(shown("V", "1"), "V=1");
        assert_eq!(settings("login --password=$(PW)"), "login --password=$(PW)");
        assert_eq!(argv(&["x", "--token", "t", "-v"].map(String::from)), "x --token ******** -v");
        assert_eq!(settings("x --token 'a b' --key $K -v"), "x --token ******** --key $K -v");
        assert_eq!(argv(&["a=1,token=x y".to_owned()]), "'a=1,token=********'");
        assert_eq!(settings("get https://me:x@host/a"), "get https://me:********@host/a");
    }
}
