//! A host's address: an IP address or a name with an optional port, and ranges of them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU16;
use std::str::FromStr;

use caulk_base::{Diagnostic, Limit};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    name: String,
    port: Option<u16>,
}

impl Address {
    /// The address of the only host of a cluster that lists no hosts.
    pub fn this_machine() -> Self {
        Self { name: "local".to_owned(), port: None }
    }

    /// The IP address or host name, without brackets or port.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.name.parse().ok()
    }

    /// The address with `port`, unless it already has a port.
    #[must_use]
    pub fn with_port(&self, port: Option<NonZeroU16>) -> Self {
        Self { name: self.name.clone(), port: self.port.or(port.map(u16::from)) }
    }

    /// Expands one address, a range `FIRST-LAST` or a network `BASE/BITS` into addresses.
    pub fn expand(text: &str, limit: Limit) -> Result<Vec<Self>, Diagnostic> {
        let Some((first, last, port)) = bounds(text.trim()).map_err(Diagnostic::error)? else {
            return Ok(vec![text.parse().map_err(Diagnostic::error)?]);
        };
        let low = number(first);
        let high = number(last);
        if first.is_ipv4() != last.is_ipv4() || low > high {
            return Err(Diagnostic::error(format!("the range `{text}` does not run upwards"))
                .help("write the lower address first, and both in one family"));
        }
        limit
            .check(usize::try_from(high - low).map_or(usize::MAX, |span| span.saturating_add(1)))?;
        Ok((low..=high)
            .map(|number| Self { name: same_family(first, number).to_string(), port })
            .collect())
    }
}

/// The first address, last address and port of a range or network, or `None` for anything else.
fn bounds(text: &str) -> Result<Option<(IpAddr, IpAddr, Option<u16>)>, String> {
    if let Some((base, bits)) = text.split_once('/') {
        let invalid = || format!("`{text}` is not a network such as 192.0.2.0/28");
        let base: IpAddr = base.parse().map_err(|_| invalid())?;
        let network = bits.parse().ok().and_then(|bits| IpNet::new(base, bits).ok());
        let network = network.ok_or_else(invalid)?;
        if network.network() != base {
            return Err(format!(
                "`{text}` is not the start of a network; for the one host, write {base}"
            ));
        }
        return Ok(Some((base, network.broadcast(), None)));
    }
    let Some((first, last)) = text.split_once('-') else { return Ok(None) };
    let Some((first, first_port)) = ip_and_port(first.trim()) else { return Ok(None) };
    // In `192.0.2.3-9`, the second address omits the part that both share.
    let in_full = || ip_and_port(&format!("{}.{last}", first.to_string().rsplit_once('.')?.0));
    match ip_and_port(last.trim()).or_else(in_full) {
        Some((_, Some(last_port))) if first_port.is_some_and(|port| port != last_port) => {
            Err(format!("the ends of the range `{text}` have different ports"))
        }
        Some((last, last_port)) => Ok(Some((first, last, first_port.or(last_port)))),
        None => Ok(None),
    }
}

fn ip_and_port(text: &str) -> Option<(IpAddr, Option<u16>)> {
    let address: Address = text.parse().ok()?;
    Some((address.name.parse().ok()?, address.port))
}

fn number(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_bits().into(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

fn same_family(like: IpAddr, number: u128) -> IpAddr {
    match u32::try_from(number) {
        Ok(bits) if like.is_ipv4() => Ipv4Addr::from_bits(bits).into(),
        _ => Ipv6Addr::from_bits(number).into(),
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, port) = match text.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
            Some((name, "")) => (name, None),
            Some((name, tail)) => (name, Some(tail.strip_prefix(':').unwrap_or("missing"))),
            None => match text.split_once(':') {
                Some((name, port)) if !port.contains(':') => (name, Some(port)),
                _ => (text, None),
            },
        };
        let name = match name.parse::<IpAddr>() {
            Ok(ip) => ip.to_string(),
            Err(_) if is_host_name(name) => name.to_owned(),
            Err(_) if name.contains('@') => {
                return Err("an address cannot name a user; set ssh.user or -u".to_owned());
            }
            Err(_) if name.contains([',', ' ', ';', '，']) => {
                return Err(format!(
                    "`{text}` is not one address; give each as an item of its own"
                ));
            }
            Err(_) => {
                return Err(format!(
                    "`{text}` is not an IP address, a host name or a range of addresses"
                ));
            }
        };
        let in_range = |port: &str| port.parse().ok().filter(|&port| port != 0);
        let port = port.map(|port| {
            in_range(port).ok_or_else(|| format!("the port of `{text}` is not 1 to 65535"))
        });
        Ok(Self { name, port: port.transpose()? })
    }
}

/// Whether `name` is a valid host name. One whose last label starts with a digit is taken for a
/// mistyped IP address, which a resolver might read as some other address.
pub fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
    };
    let name = name.strip_suffix('.').unwrap_or(name);
    let is_numeric = match name.rsplit_once('.') {
        Some((_, last)) => last.starts_with(|c: char| c.is_ascii_digit()),
        None => name.chars().all(|c| c.is_ascii_digit() || c == '-'),
    };
    name.len() <= 253 && name.split('.').all(is_label) && !is_numeric
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            None => f.write_str(&self.name),
            Some(port) if self.name.contains(':') => write!(f, "[{}]:{port}", self.name),
            Some(port) => write!(f, "{}:{port}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use caulk_base::Limits;

    use super::*;

    fn expand(text: &str) -> Result<String, String> {
        let addresses =
            Address::expand(text, Limits::default().hosts).map_err(|error| error.to_string())?;
        Ok(addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn every_spelling_expands() {
        let cases = [
            ("node-1.example:2222", "node-1.example:2222"),
            ("2001:DB8:0::1", "2001:db8::1"),
            ("[2001:db8::1]:22", "[2001:db8::1]:22"),
            ("192.0.2.255-192.0.3.0", "192.0.2.255 192.0.3.0"),
            ("192.0.2.1-192.0.2.2:2222", "192.0.2.1:2222 192.0.2.2:2222"),
            ("192.0.2.8-9", "192.0.2.8 192.0.2.9"),
            ("192.0.2.4/31", "192.0.2.4 192.0.2.5"),
            ("2001:db8::f-2001:db8::10", "2001:db8::f 2001:db8::10"),
        ];
        for (text, expected) in cases {
            assert_eq!(expand(text).unwrap(), expected);
        }
    }

    #[test]
    fn slips_are_refused() {
        let slips = [
            "",
            "192.0.2",
            "192.0.2.300",
            "192.0.2.010",
            "192.0.2.9-192.0.2.1",
            "192.0.2.1-::2",
            "192.0.2.5/24",
            "192.0.2.1:0",
            "a:b",
            "a,b",
            "ops@a",
            "-oProxyCommand",
            "192.0.2.1–192.0.2.3",
            "[::1]22",
        ];
        for mistake in slips {
            assert!(expand(mistake).is_err(), "{mistake}");
        }
    }

    #[test]
    fn a_vast_range_is_refused_before_it_is_expanded() {
        assert!(expand("::/0").unwrap_err().contains("CAULK_MAX_HOSTS"));
    }
}
