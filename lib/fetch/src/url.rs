//! `http` and `https` URLs, which never show their credentials.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use caulk_base::Diagnostic;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const NEVER_IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// It displays without its user, password and query, any of which may be a credential.
#[derive(Clone, PartialEq, Eq)]
pub struct Url {
    is_tls: bool,
    login: Option<(String, String)>,
    /// In lower case; an IPv6 address keeps its brackets.
    host: String,
    port: Option<u16>,
    path: String,
    query: Option<String>,
}

impl Url {
    /// Whether `text` is meant as a URL of this kind, be it well formed or not.
    pub fn is_meant(text: &str) -> bool {
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        matches!(scheme.as_deref(), Some("http" | "https"))
    }

    pub fn is_tls(&self) -> bool {
        self.is_tls
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(if self.is_tls { 443 } else { 80 })
    }

    /// The user and password written in it.
    pub fn login(&self) -> Option<(&str, &str)> {
        self.login.as_ref().map(|(user, password)| (user.as_str(), password.as_str()))
    }

    /// The last part of the path, decoded.
    pub fn file_name(&self) -> String {
        percent_decode(self.path.rsplit('/').next().unwrap_or_default())
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.address().is_some_and(|address| address.is_loopback())
    }

    /// Whether credentials meant for this URL may go to `other`.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        (self.is_tls, &self.host, self.port()) == (other.is_tls, &other.host, other.port())
    }

    /// The text that is requested: all but the user and password.
    pub fn without_login(&self) -> String {
        self.query.as_ref().map_or_else(|| self.to_string(), |query| format!("{self}?{query}"))
    }

    #[must_use]
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        let query = self.query.get_or_insert_default();
        let separator = if query.is_empty() { "" } else { "&" };
        query.push_str(&format!("{separator}{name}={}", percent_encode(value)));
        self
    }

    /// Where a `Location` header in the answer from this URL leads.
    pub fn join(&self, location: &str) -> Result<Self, Diagnostic> {
        let before_path = location.split(['/', '?', '#']).next().unwrap_or_default();
        if before_path.contains(':') {
            location.parse()
        } else if location.starts_with("//") {
            format!("{}:{location}", self.scheme()).parse()
        } else {
            let base = match location.chars().next() {
                Some('/') => "",
                None | Some('?' | '#') => &self.path,
                Some(_) => self.path.trim_end_matches(|c| c != '/'),
            };
            let (path, query) = split_target(&format!("{base}{location}"));
            Ok(Self { path, query, ..self.clone() })
        }
    }

    fn scheme(&self) -> &'static str {
        if self.is_tls { "https" } else { "http" }
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = text
            .split_once("://")
            .filter(|_| Self::is_meant(text))
            .ok_or("it must start with http:// or https://")?;
        let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let login = (!login.is_empty()).then(|| {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            (percent_decode(user), percent_decode(password))
        });
        let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| "its port is no number")?)),
            None => (address, None),
        };
        if !is_host(host) {
            return Err("its host is no name or address");
        }
        let (path, query) = split_target(target);
        let is_tls = scheme.eq_ignore_ascii_case("https");
        Ok(Self { is_tls, login, host: host.to_ascii_lowercase(), port, path, query })
    }
}

fn is_host(host: &str) -> bool {
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => {
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        }
    }
}

/// The path, with its dots resolved, and the query.
fn split_target(target: &str) -> (String, Option<String>) {
    let target = target.split('#').next().unwrap_or_default();
    let target = utf8_percent_encode(target, NEVER_IN_A_URL).to_string();
    let (path, query) = target.split_once('?').map_or((&*target, None), |(p, q)| (p, Some(q)));
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    (format!("/{}", segments.join("/")), query.map(str::to_owned))
}

/// Makes `text` one value of a query or a form.
pub fn percent_encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl FromStr for Url {
    type Err = Diagnostic;

    /// The error leaves out the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(text).map_err(|why| Diagnostic::error(format!("the URL is malformed: {why}")))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme(), self.host)?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))?;
        f.write_str(&self.path)
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn credentials_are_read_and_never_shown() {
        let url = url("HTTPS://ops:p%40ss@Files.example:8443/a b/c%20d.yaml?token=t#part");
        assert_eq!(url.login(), Some(("ops", "p@ss")));
        assert_eq!(url.to_string(), "https://files.example:8443/a%20b/c%20d.yaml");
        assert_eq!(url.without_login(), format!("{url}?token=t"));
        assert_eq!(url.file_name(), "c d.yaml");
    }

    #[test]
    fn locations_are_resolved_against_their_url() {
        let base = url("https://a.example/v2/x/y?q=1");
        for (location, expected) in [
            ("z?r=a:b", "https://a.example/v2/x/z?r=a:b"),
            ("../z/", "https://a.example/v2/z/"),
            ("/z/sha256:1", "https://a.example/z/sha256:1"),
            ("?r=2", "https://a.example/v2/x/y?r=2"),
            ("//b.example", "https://b.example/"),
            ("http://[::1]:5000/z", "http://[::1]:5000/z"),
        ] {
            assert_eq!(base.join(location).unwrap().without_login(), expected);
        }
        assert!(base.join("file:///etc/passwd").is_err());
    }

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let base = url("https://a.example/x");
        assert!(base.has_origin_of(&url("https://A.example:443/y")));
        for other in ["http://a.example:443", "https://a.example:1", "https://b.a.example"] {
            assert!(!base.has_origin_of(&url(other)), "{other}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_location_is_refused_or_reads_back(location in "(http://|//)?[ab/.?#:@%\\[\\] é\r1]{0,12}") {
            if let Ok(joined) = url("http://a.example/x/y").join(&location) {
                let text = joined.without_login();
                prop_assert!(text.bytes().all(|byte| byte.is_ascii_graphic()));
                prop_assert_eq!(url(&text).without_login(), text);
            }
        }
    }
}
