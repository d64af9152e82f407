//! Which proxy a request goes through, by the rules that docker and Go programs follow.

use std::net::IpAddr;

use caulk_base::Diagnostic;
use ipnet::IpNet;

use crate::Url;

/// The values of `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`.
#[derive(Clone, Default)]
pub struct Proxies {
    http: Option<String>,
    https: Option<String>,
    exceptions: String,
}

impl Proxies {
    /// Each setting may be in upper or lower case.
    pub fn from_settings(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let setting = |name: &str| {
            let mut values = [lookup(name), lookup(&name.to_lowercase())].into_iter().flatten();
            values.find(|value| !value.is_empty())
        };
        let exceptions = setting("NO_PROXY").unwrap_or_default().to_ascii_lowercase();
        Self { http: setting("HTTP_PROXY"), https: setting("HTTPS_PROXY"), exceptions }
    }

    /// A malformed setting is an error only for a request that needs it.
    pub(crate) fn route(&self, url: &Url) -> Result<Option<Url>, Diagnostic> {
        let (name, proxy) =
            if url.is_tls() { ("HTTPS_PROXY", &self.https) } else { ("HTTP_PROXY", &self.http) };
        let is_direct = url.is_loopback()
            || self.exceptions.split([',', ' ']).any(|exception| matches_exception(exception, url));
        let parse = |proxy: &String| {
            let scheme = if proxy.contains("://") { "" } else { "http://" };
            format!("{scheme}{proxy}").parse().map_err(|error: Diagnostic| {
                error.context(name).help("give http://HOST:PORT; SOCKS proxies are not supported")
            })
        };
        proxy.as_ref().filter(|_| !is_direct).map(parse).transpose()
    }
}

fn matches_exception(exception: &str, url: &Url) -> bool {
    if let Ok(network) = exception.parse::<IpNet>() {
        return url.address().is_some_and(|address| network.contains(&address));
    }
    if let Ok(address) = exception.parse::<IpAddr>() {
        return url.address() == Some(address);
    }
    let host = exception.strip_suffix(&format!(":{}", url.port())).unwrap_or(exception);
    let domain = host.trim_start_matches(['*', '.']);
    exception == "*"
        || !domain.is_empty()
            && (url.host() == domain || url.host().ends_with(&format!(".{domain}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(exceptions: &str, url: &str) -> bool {
        let proxies = Proxies::from_settings(|name| match name {
            "https_proxy" => Some("proxy.example:3128".to_owned()),
            "NO_PROXY" => Some(exceptions.to_owned()),
            _ => None,
        });
        proxies.route(&url.parse().unwrap()).unwrap().is_some()
    }

    #[test]
    fn exceptions_are_domains_addresses_and_networks() {
        for (exceptions, url, expected) in [
            ("", "https://a.example", true),
            ("", "http://a.example", false),
            ("", "https://127.0.0.1:5000", false),
            ("*", "https://a.example", false),
            ("b.example, .a.example", "https://hub.a.example", false),
            ("a.example", "https://nota.example", true),
            ("a.example:5000", "https://a.example:5000", false),
            ("a.example:5000", "https://a.example", true),
            ("192.0.2.0/25", "https://192.0.2.127", false),
            ("192.0.2.0/25", "https://192.0.2.128", true),
            ("2001:db8::1", "https://[2001:db8::1]:5000", false),
        ] {
            assert_eq!(is_proxied(exceptions, url), expected, "{url} with {exceptions}");
        }
    }
}
