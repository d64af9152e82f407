//! What to check out, in a form that is safe to hand to git.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use caulk_base::Diagnostic;

use super::entry::is_revision;

const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// A git repository at a reference. It displays without credentials.
#[derive(Clone)]
pub struct Repository {
    /// Empty for a path, and for the form `user@host:path`.
    scheme: String,
    login: Option<String>,
    /// The host and its port. It is empty for a local path.
    host: String,
    /// The path includes the `/` or `:` that starts it.
    path: String,
    pub(super) reference: Option<String>,
    pub submodules: bool,
    /// The time allowed for each git command.
    pub timeout: Duration,
}

impl Repository {
    /// `address` is a URL, `user@host:path` or an absolute path. `reference` is a branch, a tag or
    /// a commit; none is the default branch.
    pub fn new(address: &str, reference: Option<&str>) -> Result<Self, Diagnostic> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        let start = rest.find(|c| c == '/' || (c == ':' && scheme.is_empty()));
        let (authority, path) = rest.split_at(start.unwrap_or(rest.len()));
        let (login, host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(login, host)| (Some(login.to_owned()), host));
        let repository = Self {
            scheme: scheme.to_ascii_lowercase(),
            login,
            host: host.to_owned(),
            path: path.to_owned(),
            reference: reference.filter(|reference| !reference.is_empty()).map(str::to_owned),
            submodules: true,
            timeout: Duration::from_secs(10 * 60),
        };
        match repository.fault() {
            None => Ok(repository),
            Some(why) => Err(Diagnostic::error(format!("cannot fetch {repository}: {why}"))),
        }
    }

    fn fault(&self) -> Option<&'static str> {
        let Self { scheme, host, path, .. } = self;
        let login = self.login.as_deref().unwrap_or_default();
        let is_in_host = |c: char| c.is_ascii_alphanumeric() || "._-:[]".contains(c);
        let is_path = scheme.is_empty() && host.is_empty() && path.starts_with('/');
        let is_scp = scheme.is_empty() && path.starts_with(':') && !path.starts_with("::");
        let is_refspec = |reference: &String| {
            reference.starts_with(['-', '+'])
                || reference.contains(|c: char| c.is_control() || " :*^~?[\\".contains(c))
        };
        if !(is_path || is_scp || SCHEMES.contains(&scheme.as_str())) {
            Some("its address must be user@host:path, or an https, http, ssh, git or file URL")
        } else if !host.chars().all(is_in_host) || (host.is_empty() && !is_path && scheme != "file")
        {
            Some("its host is no name or address")
        } else if host.starts_with('-') || login.starts_with('-') || path.starts_with(":-") {
            Some("a part of its address starts with a dash")
        } else if path.contains(char::is_control) || login.contains(char::is_control) {
            Some("its address holds a control character")
        } else if self.reference.as_ref().is_some_and(is_refspec) {
            Some("its reference is no branch, tag or commit")
        } else {
            None
        }
    }

    /// The address that git gets. It holds no password, so it is safe on a command line.
    pub(super) fn address(&self) -> String {
        self.address_with(self.login.as_deref().filter(|_| self.credential().is_none()))
    }

    /// A password in the address, as a line for git's credential store.
    pub(super) fn credential(&self) -> Option<String> {
        let login = self.login.as_ref().filter(|login| self.is_http() && login.contains(':'))?;
        Some(format!("{}://{}@{}\n", self.scheme, login.replace('@', "%40"), self.host))
    }

    /// The address to show. It keeps an SSH user, who decides which home folder a path is in, and
    /// drops an HTTP user.
    fn public_address(&self) -> String {
        let user = self.login.as_deref().and_then(|login| login.split(':').next());
        self.address_with(user.filter(|_| !self.is_http()))
    }

    fn address_with(&self, login: Option<&str>) -> String {
        let after_scheme = if self.scheme.is_empty() { "" } else { "://" };
        let login = login.map(|login| format!("{login}@")).unwrap_or_default();
        format!("{}{after_scheme}{login}{}{}", self.scheme, self.host, self.path)
    }

    /// Removes the login from git's output.
    pub(super) fn masked(&self, text: &str) -> String {
        match self.login.as_deref().filter(|login| self.is_http() && !login.is_empty()) {
            Some(login) => text.replace(&format!("{login}@"), ""),
            None => text.to_owned(),
        }
    }

    fn is_http(&self) -> bool {
        self.scheme.starts_with("http")
    }

    pub(super) fn identity(&self) -> String {
        let reference = self.reference.as_deref().unwrap_or_default();
        format!("{}\n{reference}\n{}", self.public_address(), self.submodules)
    }

    /// Whether the reference is a full commit hash, whose files never change.
    pub(super) fn is_pinned(&self) -> bool {
        self.reference.as_deref().is_some_and(is_revision)
    }

    pub(super) fn is_on_this_machine(&self) -> bool {
        let host = match self.host.strip_prefix('[') {
            Some(bracketed) => bracketed.split(']').next(),
            None => self.host.split(':').next(),
        };
        let host = host.unwrap_or_default();
        matches!(host, "" | "localhost") || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public_address())?;
        match &self.reference {
            Some(reference) => write!(f, " at {reference}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_git_would_take_for_an_option_or_a_helper_passes() {
        let addresses = [
            "--upload-pack=x",
            "-x:y",
            "ext::true",
            "fd::3",
            "helper://host/a",
            "ssh://-oProxyCommand=x/a",
            "ssh://-u@host/a",
            "git@host:-a",
            "https://host/a\nb",
            "relative/path",
            "https:///a",
        ];
        for address in addresses {
            assert!(Repository::new(address, None).is_err(), "{address}");
        }
        for reference in ["--upload-pack=x", "+a", "a:b", "a b", "refs/*", "a\n"] {
            assert!(Repository::new("/a", Some(reference)).is_err(), "{reference}");
        }
    }

    #[test]
    fn an_address_reaches_git_as_written_but_for_its_password() {
        for address in ["/a/b", "file:///a b", "git@host:a/b.git", "ssh://git@[::1]:22/a"] {
            assert_eq!(Repository::new(address, None).unwrap().address(), address);
        }
        let repository = Repository::new("https://me:s3cret@host/a", Some("v1")).unwrap();
        assert_eq!(repository.address(), "https://host/a");
        assert_eq!(repository.to_string(), "https://host/a at v1");
        assert_eq!(repository.credential().unwrap(), "https://me:s3cret@host\n");
    }

    #[test]
    fn only_paths_and_loopback_are_on_this_machine() {
        let is_near = |address| Repository::new(address, None).unwrap().is_on_this_machine();
        assert!(
            ["/a", "file:///a", "http://127.0.0.1:8/a", "ssh://[::1]/a"].map(is_near) == [true; 4]
        );
        assert!(["git@host:a", "https://localhost@host/a"].map(is_near) == [false; 2]);
    }
}
