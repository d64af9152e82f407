//! URLs, host names and address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};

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
        let network = Network::parse(&cidr)?;
        let offset = u128::try_from(position).ok().filter(|offset| *offset <= network.host_bits());
        let offset = offset.ok_or_else(|| format!("{cidr} has no address number {position}"))?;
        Ok(network.address(network.first | offset).to_string())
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

struct Network {
    first: u128,
    prefix: u32,
    /// 32 or 128.
    width: u32,
}

impl Network {
    fn parse(cidr: &str) -> Result<Self> {
        let read = || {
            let (address, prefix) = cidr.split_once('/')?;
            let (bits, width) = match address.parse().ok()? {
                IpAddr::V4(address) => (address.to_bits().into(), 32),
                IpAddr::V6(address) => (address.to_bits(), 128),
            };
            let prefix = prefix.parse().ok().filter(|prefix| *prefix <= width)?;
            let network = Self { first: 0, prefix, width };
            Some(Self { first: bits & !network.host_bits(), ..network })
        };
        read().ok_or_else(|| {
            TemplateError::new(format!("`{cidr}` is not a network"))
                .help("write one like 10.96.0.0/22")
        })
    }

    fn host_bits(&self) -> u128 {
        u128::MAX.unbounded_shr(128 - self.width + self.prefix)
    }

    fn address(&self, bits: u128) -> IpAddr {
        match self.width {
            32 => Ipv4Addr::from_bits(bits as u32).into(),
            _ => Ipv6Addr::from_bits(bits).into(),
        }
    }
}

impl Object for Network {
    fn type_name(&self) -> &'static str {
        "*net.IPNet"
    }

    fn text(&self) -> Text {
        format!("{}/{}", self.address(self.first), self.prefix).into()
    }

    fn field(&self, name: &str) -> Option<Value> {
        let mask = (!self.host_bits()).to_be_bytes();
        match name {
            "IP" => Some(self.address(self.first).to_string().into()),
            "Mask" => Some(hex::encode(&mask[mask.len() - self.width as usize / 8..]).into()),
            "String" => Some(self.text().into()),
            _ => None,
        }
    }
}
