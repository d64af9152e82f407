//! URLs, host names and address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};

use ipnet::IpNet;

use super::parameter::mismatch;
use crate::error::Result;
use crate::go::url::{Url, userinfo};
use crate::{Functions, Map, Object, TemplateError, Text, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add("urlParse", url_parse);
    functions.add("urlJoin", url_join);
    functions.add("getHostByName", |name: String| -> Result<String> {
        let found = (name.as_str(), 0).to_socket_addrs().ok().and_then(Iterator::min);
        let address = found.ok_or_else(|| format!("this machine cannot resolve `{name}`"))?;
        Ok(address.ip().to_string())
    });
    functions.add("ipNet", |cidr: String| Network::parse(&cidr).map(Value::object));
    functions.add("ipAt", |cidr: String, position: Value| -> Result<String> {
        let Value::Int(position, _) = position else { return Err(mismatch("an int", &position)) };
        let address = Network::parse(&cidr)?.address_at(position);
        Ok(address.ok_or_else(|| format!("{cidr} has no address number {position}"))?.to_string())
    });
}

/// The URL is not shown, since it may hold a password.
fn invalid_url(reason: &str) -> TemplateError {
    TemplateError::new(format!("invalid URL: {reason}"))
}

fn url_parse(text: String) -> Result<Value> {
    let url = Url::parse(&text).map_err(invalid_url)?;
    let parts: [(_, Value); 8] = [
        ("hostname", url.hostname().to_vec().into()),
        ("scheme", url.scheme.into()),
        ("opaque", url.opaque.into()),
        ("userinfo", url.userinfo.into()),
        ("host", url.host.into()),
        ("path", url.path.into()),
        ("query", url.query.into()),
        ("fragment", url.fragment.into()),
    ];
    Ok(Value::map(parts.map(|(key, part)| (key.to_owned(), part))))
}

fn url_join(parts: Map) -> Result<String> {
    let part = |key: &str| match parts.get(key) {
        None => Ok(Text::default()),
        Some(Value::Text(text)) => Ok(text),
        Some(other) => Err(mismatch(&format!("a string for `{key}`"), &other)),
    };
    let url = Url {
        scheme: part("scheme")?.to_string(),
        opaque: part("opaque")?.to_string(),
        userinfo: userinfo(&part("userinfo")?.lossy()).map_err(invalid_url)?,
        host: part("host")?.to_vec(),
        path: part("path")?.to_vec(),
        query: part("query")?.to_string(),
        fragment: part("fragment")?.to_vec(),
    };
    Ok(url.join())
}

/// Go's `net.IPNet`. Its address is the first of the network.
struct Network(IpNet);

impl Network {
    fn parse(cidr: &str) -> Result<Self> {
        // Like Go, the standard library refuses an address with leading zeros. `IpNet` takes one.
        let network = cidr.split_once('/').and_then(|(address, prefix)| {
            IpNet::new(address.parse().ok()?, prefix.parse().ok()?).ok()
        });
        network.map(|network| Self(network.trunc())).ok_or_else(|| {
            TemplateError::new(format!("`{cidr}` is not a network"))
                .help("write one like 10.96.0.0/22")
        })
    }

    /// Counts from 0, which is the network's own address.
    fn address_at(&self, position: impl TryInto<u128>) -> Option<IpAddr> {
        let offset = position.try_into().ok()?;
        let address: IpAddr = match self.0.network() {
            IpAddr::V4(first) => {
                Ipv4Addr::from_bits(first.to_bits().checked_add(offset.try_into().ok()?)?).into()
            }
            IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits().checked_add(offset)?).into(),
        };
        self.0.contains(&address).then_some(address)
    }
}

impl Object for Network {
    fn type_name(&self) -> &'static str {
        "*net.IPNet"
    }

    fn text(&self) -> Text {
        self.0.to_string().into()
    }

    fn field(&self, name: &str) -> Option<Value> {
        let mask = match self.0.netmask() {
            IpAddr::V4(mask) => hex::encode(mask.octets()),
            IpAddr::V6(mask) => hex::encode(mask.octets()),
        };
        match name {
            "IP" => Some(self.0.network().to_string().into()),
            "Mask" => Some(mask.into()),
            "String" => Some(self.text().into()),
            _ => None,
        }
    }
}
