//! The file that says where to listen and where to connect.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use caulk_base::{Diagnostic, Limit, Source};
use serde::Deserialize;

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(rename = "version")]
    _version: u32,
    pub(crate) listeners: Vec<Route>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Route {
    pub(crate) listen: SocketAddr,
    /// The backends, with the most preferred first.
    pub(crate) backends: Vec<SocketAddr>,
    pub(crate) check: Check,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Check {
    Readyz,
    Tcp,
}

pub(crate) struct SettingsFile {
    path: PathBuf,
    limit: Limit,
    /// The file's text when it was last read, or why it could not be read.
    seen: Result<String, String>,
}

impl SettingsFile {
    pub(crate) fn open(path: PathBuf, limit: Limit) -> Result<(Self, Settings), Diagnostic> {
        let source = Source::read(&path, limit)?;
        Ok((Self { path, limit, seen: Ok(source.text().to_owned()) }, Settings::parse(&source)?))
    }

    /// The new settings, if the file has changed. The text is compared, since two writes can have
    /// the same size and time.
    pub(crate) fn change(&mut self) -> Option<Result<Settings, Diagnostic>> {
        let source = Source::read(&self.path, self.limit);
        let now = source.as_ref().map(|it| it.text().to_owned()).map_err(|it| it.message.clone());
        let before = std::mem::replace(&mut self.seen, now);
        (before != self.seen).then(|| Settings::parse(&*source?))
    }
}

impl Settings {
    fn parse(source: &Source) -> Result<Self, Diagnostic> {
        Self::from_json(source.text()).map_err(|problem| {
            Diagnostic::error(format!("{}: {problem}", source.name()))
                .help("mend the file; caulk writes it anew when the cluster's masters change")
        })
    }

    fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(text).map_err(|it| it.to_string())?;
        if version != VERSION {
            return Err(format!("it has version {version}, and this caulk reads {VERSION}"));
        }
        let settings: Self = serde_json::from_str(text).map_err(|it| it.to_string())?;
        let mut seen = BTreeSet::new();
        for Route { listen, .. } in &settings.listeners {
            if !seen.insert(listen) {
                return Err(format!("it listens on {listen} twice"));
            }
            let mut backends = settings.listeners.iter().flat_map(|route| &route.backends);
            if let Some(backend) = backends.find(|backend| leads_to(backend, listen)) {
                return Err(format!("the backend {backend} is the balancer itself"));
            }
        }
        Ok(settings)
    }
}

fn leads_to(backend: &SocketAddr, listen: &SocketAddr) -> bool {
    let takes_loopback = listen.ip().is_unspecified() && backend.ip().is_loopback();
    backend.port() == listen.port() && (backend.ip() == listen.ip() || takes_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named() {
        let file = |routes: &[(&str, &str, &str)]| {
            let route = |(listen, backend, check): &(_, _, _)| serde_json::json!({"listen": listen, "backends": [backend], "check": check});
            let listeners: Vec<_> = routes.iter().map(route).collect();
            serde_json::json!({"version": 1, "listeners": listeners}).to_string()
        };
        let good = ("127.0.0.1:6444", "[2001:db8::2]:6443", "readyz");
        assert!(Settings::from_json(&file(&[good])).is_ok());
        for (text, expected) in [
            (String::new(), "EOF"),
            (r#"{"version": 2, "routes": []}"#.to_owned(), "version 2"),
            (r#"{"version": 1, "listners": []}"#.to_owned(), "`listners`"),
            (file(&[(good.0, "192.0.2.2", "tcp")]), "invalid socket address"),
            (file(&[(good.0, good.1, "http")]), "`readyz` or `tcp`"),
            (file(&[good, good]), "twice"),
            (file(&[(good.0, good.0, "tcp")]), "itself"),
            (file(&[("0.0.0.0:6444", good.0, "tcp")]), "itself"),
        ] {
            let problem = Settings::from_json(&text).err().unwrap();
            assert!(problem.contains(expected), "{text}: {problem}");
        }
    }
}
