//! kustomize's way to name a folder of a git repository: `REPOSITORY//FOLDER?ref=REFERENCE`.

use std::time::Duration;

use caulk_base::{Diagnostic, RelPath};
use caulk_fetch::{Repository, percent_decode};

use super::shown;
use crate::Result;

const FILE: &str = "file://";

#[derive(Debug)]
pub(crate) struct Address {
    /// All that stands before the repository's path, such as `https://host/` or `git@host:`.
    pub(crate) host: String,
    pub(crate) path: String,
    pub(crate) folder: RelPath,
    pub(crate) reference: String,
    submodules: bool,
    timeout: Option<Duration>,
}

impl Address {
    /// `None` if `text` is a local path.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>> {
        let (location, query) = text.split_once('?').unwrap_or((text, ""));
        let Some((host, rest)) = split_host(location) else { return Ok(None) };
        let refuse = |why: &str| {
            Diagnostic::error(format!("the git address {} {why}", shown(text)))
                .help("write it as https://HOST/REPOSITORY//FOLDER?ref=REFERENCE")
        };
        let (path, folder) = match split_repository(rest, host == FILE) {
            Some((path, folder)) if !path.is_empty() => (path.to_owned(), folder),
            // This is a local path with an `@` in it, such as `logo@2x.yaml`.
            _ if !location.contains("://") => return Ok(None),
            _ => return Err(refuse("names no repository")),
        };
        let folder = folder.trim_start_matches('/').parse();
        let parameter = |name: &str| {
            let value =
                query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            value.filter(|value| !value.is_empty()).map(percent_decode)
        };
        let is_false = |value: String| ["0", "f", "false"].contains(&&*value.to_lowercase());
        Ok(Some(Self {
            host,
            path,
            folder: folder.map_err(|_| refuse("leads outside its repository"))?,
            reference: parameter("ref").or_else(|| parameter("version")).unwrap_or_default(),
            submodules: !parameter("submodules").is_some_and(is_false),
            timeout: parameter("timeout").as_deref().and_then(duration),
        }))
    }

    /// What git is given.
    pub(crate) fn location(&self) -> String {
        format!("{}{}", self.host, self.path)
    }

    pub(super) fn repository(&self) -> Result<Repository> {
        let mut repository = Repository::new(&self.location(), Some(&self.reference))?;
        repository.submodules = self.submodules;
        repository.timeout = self.timeout.unwrap_or(repository.timeout);
        Ok(repository)
    }
}

fn strip_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn split_host(location: &str) -> Option<(String, &str)> {
    let location = strip_ignoring_case(location, "git::").unwrap_or(location);
    let (scheme, rest) = ["https://", "http://", "ssh://", FILE]
        .into_iter()
        .find_map(|scheme| Some((scheme, strip_ignoring_case(location, scheme)?)))
        .unwrap_or(("", location));
    if scheme == FILE {
        return Some((FILE.to_owned(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) =
        rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    // GitHub alone may be named without a scheme or a user.
    let on_github = ["github.com/", "github.com:"].map(|host| strip_ignoring_case(rest, host));
    if let Some(rest) = on_github.into_iter().flatten().next() {
        let is_ssh = scheme == "ssh://" || (scheme.is_empty() && !user.is_empty());
        let host = if is_ssh {
            format!("{user}github.com:")
        } else {
            format!("https://{user}github.com/")
        };
        return Some((host, rest));
    }
    if scheme.is_empty() && user.is_empty() {
        return None;
    }
    let end = rest.find(|c| c == '/' || (c == ':' && scheme.is_empty()));
    let (host, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
    // Without a colon, git takes `name@version/a/b` for a local path, and so it is.
    (!scheme.is_empty() || host.ends_with(':')).then(|| (format!("{scheme}{user}{host}"), rest))
}

/// Where the repository's path ends and the folder's starts.
fn split_repository(path: &str, is_local: bool) -> Option<(&str, &str)> {
    let after = |marker: &str| path.find(marker).map(|start| start + marker.len());
    let segment_end = |from: usize| path[from..].find('/').map_or(path.len(), |end| from + end);
    let end = (after("_git/").map(segment_end))
        .or_else(|| path.find("//"))
        .or_else(|| after(".git"))
        .or(is_local.then_some(path.len()))
        .or_else(|| after("/").map(segment_end))?;
    Some(path.split_at(end))
}

/// Seconds, or a time such as `1m30s`.
fn duration(text: &str) -> Option<Duration> {
    const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
    let seconds = text.parse().ok().map(Duration::from_secs);
    let time = seconds.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())?;
    (!time.is_zero()).then_some(time.min(LONGEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_splits_into_repository_folder_and_reference() {
        let cases = [
            ("https://h/o/r//a/b?ref=v1", "https://h/o/r a/b v1"),
            ("https://h/o/r/a/b?version=v1", "https://h/o/r a/b v1"),
            ("https://h/g/s/r.git/a?version=1&ref=x%2Fy", "https://h/g/s/r.git a x/y"),
            ("https://h/o/p/_git/r/a", "https://h/o/p/_git/r a "),
            ("git::http://h:81/o/r", "http://h:81/o/r . "),
            ("github.com/o/r/a", "https://github.com/o/r a "),
            ("ssh://git@github.com/o/r.git//a", "git@github.com:o/r.git a "),
            ("git@h:o/r/a", "git@h:o/r a "),
            ("ssh://me@h:22/o/r", "ssh://me@h:22/o/r . "),
            ("file:///x/y/r//a", "file:///x/y/r a "),
            ("file:///x/y/r?ref=m", "file:///x/y/r . m"),
        ];
        for (text, expected) in cases {
            let it = Address::parse(text).unwrap().unwrap();
            assert_eq!(format!("{} {} {}", it.location(), it.folder, it.reference), expected);
        }
    }

    #[test]
    fn local_paths_are_no_addresses_and_escapes_are_refused() {
        for local in ["base", "../a.git", "/a/b", "logo@2x.yaml", "app@v1/a/b", "example.com/o/r"] {
            assert!(Address::parse(local).unwrap().is_none(), "{local}");
        }
        for wrong in ["https://h/o/r//../x", "https://h/one", "https://h"] {
            assert!(Address::parse(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn the_query_sets_submodules_and_the_timeout() {
        let it = Address::parse("file:///r?submodules=false&timeout=1m30s").unwrap().unwrap();
        assert_eq!((it.submodules, it.timeout), (false, Some(Duration::from_secs(90))));
    }
}
