//! helmfile's remote addresses: `https://host/file` and `git::URL@path?ref=NAME`.

use std::path::PathBuf;

use caulk_base::{Diagnostic, Limits, RelPath};
use caulk_fetch::{Cache, Fetched, Freshness, Repository, percent_decode};

use crate::FetchFailure;

/// Whether it is an address, even of a kind that caulk refuses, and not a path.
pub fn is_remote(text: &str) -> bool {
    getter(text).is_some()
}

/// Splits an address into its protocol, such as `git`, and the rest.
fn getter(text: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric());
    match (text.split_once("::"), text.split_once("://")) {
        (Some((name, address)), _) if is_name(name) => Some((name, address)),
        (_, Some((scheme @ ("http" | "https" | "s3"), _))) => Some((scheme, text)),
        _ => None,
    }
}

pub(super) fn fetch(
    text: &str,
    cache: &Cache,
    limits: &Limits,
) -> Result<(Fetched, PathBuf), FetchFailure> {
    let (getter, address) = getter(text).unwrap_or(("this kind of", text));
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let (caching, query): (Vec<&str>, Vec<&str>) = query
        .split('&')
        .filter(|pair| !pair.is_empty())
        .partition(|pair| pair.starts_with("cache="));
    let freshness = if caching == ["cache=false"] { Freshness::Latest } else { Freshness::Cached };
    match getter {
        "http" | "https" => {
            let mark = if query.is_empty() { "" } else { "?" };
            let url = format!("{address}{mark}{}", query.join("&")).parse()?;
            let fetched = cache.file(&url, limits.file_bytes, freshness)?;
            let path = fetched.path.clone();
            Ok((fetched, path))
        }
        "git" => {
            let (repository, inside) = split_repository(address);
            let inside: RelPath = inside.parse().map_err(Diagnostic::from)?;
            let repository = Repository::new(repository, reference(&query)?.as_deref())?;
            let fetched = cache.checkout(&repository, freshness).map_err(classify)?;
            let path = inside.under(&fetched.path);
            Ok((fetched, path))
        }
        other => Err(Diagnostic::error(format!("caulk does not fetch `{other}` addresses"))
            .help("use a `git::` or an `https://` address, or copy the file")
            .into()),
    }
}

fn classify(error: Diagnostic) -> FetchFailure {
    if error.message.contains("couldn't find remote ref") {
        FetchFailure::NoSuchReference(error)
    } else {
        FetchFailure::Other(error)
    }
}

fn reference(query: &[&str]) -> Result<Option<String>, Diagnostic> {
    let mut reference = None;
    for pair in query {
        match pair.split_once('=').unwrap_or((pair, "")) {
            ("ref", name) => reference = Some(percent_decode(name)),
            // `depth` is ignored, since every checkout is shallow.
            ("depth", _) => {}
            (name, _) => {
                return Err(Diagnostic::error(format!("caulk takes no `{name}` in a git address"))
                    .help(
                        "it takes `ref`, `depth` and `cache`; give ssh its key in ~/.ssh/config",
                    ));
            }
        }
    }
    Ok(reference)
}

/// The repository, and the path in it that follows `@` or `//`.
fn split_repository(address: &str) -> (&str, String) {
    let host = address.find("://").map_or(0, |scheme| scheme + "://".len());
    let path = address[host..].find('/').map_or(address.len(), |slash| host + slash);
    let marks = [address[path..].find("//"), address[path..].find('@')];
    let whole = address.ends_with(".git").then_some(address.len() - path);
    let end = marks.into_iter().flatten().min().or(whole).or_else(|| address[path..].rfind('/'));
    let (repository, inside) = address.split_at(path + end.unwrap_or_default());
    (repository, format!("./{}", inside.replacen('@', "/", 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_splits_where_the_repository_ends() {
        for (address, repository, inside) in [
            ("https://u:p@host/a/b.git@c/d.yaml", "https://u:p@host/a/b.git", "c/d.yaml"),
            ("ssh://git@host/a.git//sub@d.yaml", "ssh://git@host/a.git", "sub/d.yaml"),
            ("git@host:a/b.git@c", "git@host:a/b.git", "c"),
            ("file:///srv/a.git@c", "file:///srv/a.git", "c"),
            ("https://host/a/b.git/c.yaml", "https://host/a/b.git", "c.yaml"),
        ] {
            let (ours, path) = split_repository(address);
            assert_eq!((ours, path.parse::<RelPath>().unwrap().as_str()), (repository, inside));
        }
    }
}
