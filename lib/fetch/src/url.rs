//! `http` and `https` URLs, which never show their credentials.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use caulk_base::Diagnostic;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, ParseError, Position};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const WRONG_SCHEME: &str = "it must start with http:// or https://";
const WRONG_HOST: &str = "its host is no name or address";

/// It displays without its user, password and query, any of which may be a credential.
#[derive(Clone, PartialEq, Eq)]
pub struct Url {
    parsed: url::Url,
    /// The user and password of `parsed`, with their percent escapes decoded.
    login: Option<(String, String)>,
}

impl Url {
    /// Whether `text` is meant as a URL of this kind, be it well formed or not.
    pub fn is_meant(text: &str) -> bool {
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        matches!(scheme.as_deref(), Some("http" | "https"))
    }

    pub fn is_tls(&self) -> bool {
        self.parsed.scheme() == "https"
    }

    /// The host in lower case. An IPv6 address keeps its brackets.
    pub fn host(&self) -> &str {
        self.parsed.host_str().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.parsed.port_or_known_default().unwrap_or_default()
    }

    /// The user and password written in it.
    pub fn login(&self) -> Option<(&str, &str)> {
        self.login.as_ref().map(|(user, password)| (user.as_str(), password.as_str()))
    }

    /// The last part of the path, decoded.
    pub fn file_name(&self) -> String {
        percent_decode(self.parsed.path().rsplit('/').next().unwrap_or_default())
    }

    pub fn address(&self) -> Option<IpAddr> {
        match self.parsed.host()? {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.host() == "localhost" || self.address().is_some_and(|address| address.is_loopback())
    }

    /// Whether credentials meant for this URL may go to `other`.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.parsed.origin() == other.parsed.origin()
    }

    /// The text that is requested: all but the user, the password and the fragment.
    pub fn without_login(&self) -> String {
        self.parsed.query().map_or_else(|| self.to_string(), |query| format!("{self}?{query}"))
    }

    #[must_use]
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        let query = self.parsed.query().unwrap_or_default();
        let separator = if query.is_empty() { "" } else { "&" };
        let query = format!("{query}{separator}{name}={}", percent_encode(value));
        self.parsed.set_query(Some(&query));
        self
    }

    /// Where a `Location` header in the answer from this URL leads.
    pub fn join(&self, location: &str) -> Result<Self, Diagnostic> {
        Self::parse(Some(&self.parsed), location)
    }

    fn parse(base: Option<&url::Url>, text: &str) -> Result<Self, Diagnostic> {
        // Browsers, and so the `url` crate, read a backslash as a slash. That would turn the login
        // `DOMAIN\user:password` into a host and a path, and errors would show the password.
        let text = text.replace('\\', "%5C");
        let mut parsed = url::Url::options().base_url(base).parse(&text).map_err(|error| {
            malformed(if error == ParseError::InvalidPort {
                "its port is no number"
            } else {
                WRONG_HOST
            })
        })?;
        if !matches!(parsed.scheme(), "http" | "https") {
            return Err(malformed(WRONG_SCHEME));
        }
        // The crate allows more, such as the `${NAME}` of a variable that was not expanded.
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if parsed.domain().is_some_and(|name| !name.chars().all(is_in_name)) {
            return Err(malformed(WRONG_HOST));
        }
        parsed.set_fragment(None);
        let has_login = !parsed.username().is_empty() || parsed.password().is_some();
        let login = has_login.then(|| {
            let password = parsed.password().unwrap_or_default();
            (percent_decode(parsed.username()), percent_decode(password))
        });
        Ok(Self { parsed, login })
    }
}

/// The error leaves out the URL, which may hold a password.
fn malformed(reason: &str) -> Diagnostic {
    Diagnostic::error(format!("the URL is malformed: {reason}"))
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

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match text.split_once("://").filter(|_| Self::is_meant(text)) {
            None => Err(malformed(WRONG_SCHEME)),
            // The crate would skip the slash, and take the start of the path for the host.
            Some((_, rest)) if rest.starts_with('/') => Err(malformed(WRONG_HOST)),
            Some(_) => Self::parse(None, text),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host_and_path = &self.parsed[Position::BeforeHost..Position::AfterPath];
        write!(f, "{}://{host_and_path}", self.parsed.scheme())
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
    fn a_windows_login_stays_a_login() {
        let url = url(r"http://CORP\ops:hush@proxy.example:3128");
        assert_eq!(url.login(), Some((r"CORP\ops", "hush")));
        assert_eq!(url.to_string(), "http://proxy.example:3128/");
    }

    #[test]
    fn a_refusal_names_the_part_at_fault() {
        for (text, part) in [
            ("ftp://a.example", "must start with"),
            ("https:///values.yaml", "its host"),
            ("https://${HOST}/values.yaml", "its host"),
            ("https://ops:hush@a.example:port", "its port"),
        ] {
            let message = text.parse::<Url>().unwrap_err().message;
            assert!(message.contains(part) && !message.contains("hush"), "{text}: {message}");
        }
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
