//! Functions of IP networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use caulk_base::{Diagnostic, Limits};
use caulk_template::Value;
use ipnet::IpNet;

use crate::hcl::Result;
use crate::hcl::convert::{count, number, text};

/// HCL's own bound on how far one call extends a prefix.
const MOST_NEW_BITS: usize = 32;

pub(super) fn call(name: &str, arguments: &[Value], _: &Limits) -> Result<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("cidrnetmask", [prefix]) => network(prefix)?.netmask().to_string().into(),
        ("cidrhost", [prefix, host]) => host_of(network(prefix)?, host)?.to_string().into(),
        ("cidrsubnet", [prefix, bits, position]) => {
            let whole = network(prefix)?;
            let length = extended(whole, count(bits)?)?;
            subnet(whole, length, count(position)? as u128)?.to_string().into()
        }
        ("cidrsubnets", [prefix, bits @ ..]) => subnets(network(prefix)?, bits)?,
        _ => return Ok(None),
    }))
}

fn network(value: &Value) -> Result<IpNet> {
    let text = text(value)?;
    text.parse().map(|network: IpNet| network.trunc()).map_err(|_| {
        Diagnostic::error(format!("`{text}` is no network")).help("write one such as `10.0.0.0/16`")
    })
}

/// A negative number counts back from the last address, which is -1.
fn host_of(network: IpNet, host: &Value) -> Result<IpAddr> {
    let host = number(host)?;
    let last = bits(network.hostmask());
    let size = host.abs() as u128;
    let offset = if host < 0.0 { last.checked_sub(size.saturating_sub(1)) } else { Some(size) };
    let offset = offset.filter(|offset| host.fract() == 0.0 && *offset <= last);
    let offset =
        offset.ok_or_else(|| Diagnostic::error(format!("{network} has no host {host}")))?;
    Ok(address(network, offset))
}

/// The length of the prefix with `new_bits` more.
fn extended(network: IpNet, new_bits: usize) -> Result<u8> {
    let most = usize::from(network.max_prefix_len() - network.prefix_len()).min(MOST_NEW_BITS);
    if new_bits > most {
        return Err(Diagnostic::error(format!(
            "the prefix of {network} takes at most {most} more bits"
        )));
    }
    Ok(network.prefix_len() + new_bits as u8)
}

/// The subnet at `position` among those whose prefixes have this length.
fn subnet(whole: IpNet, length: u8, position: u128) -> Result<IpNet> {
    let lacking = || Diagnostic::error(format!("{whole} has no room for that /{length}"));
    if position >> (length - whole.prefix_len()) != 0 {
        return Err(lacking());
    }
    let offset = position.unbounded_shl((whole.max_prefix_len() - length).into());
    IpNet::new(address(whole, offset), length).map_err(|_| lacking())
}

/// Each subnet is the first of its size after the one before it.
fn subnets(whole: IpNet, new_bits: &[Value]) -> Result<Value> {
    let mut last_taken = None::<u128>;
    let mut all = Vec::new();
    for new_bits in new_bits {
        let length = extended(whole, count(new_bits)?)?;
        if length == whole.prefix_len() {
            return Err(Diagnostic::error("each subnet needs at least one more bit"));
        }
        let position = last_taken.map_or(0, |last| (last >> (whole.max_prefix_len() - length)) + 1);
        let next = subnet(whole, length, position)?;
        last_taken = Some(bits(next.broadcast()) - bits(whole.network()));
        all.push(next.to_string().into());
    }
    Ok(Value::list(all))
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// The address at an offset that lies within the network.
fn address(network: IpNet, offset: u128) -> IpAddr {
    let bits = bits(network.network()) | offset;
    match network {
        IpNet::V4(_) => Ipv4Addr::from_bits(bits as u32).into(),
        IpNet::V6(_) => Ipv6Addr::from_bits(bits).into(),
    }
}
