//! A host's addresses, networks and ports, from the kernel's own tables.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::Sections;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// Those that another host could use: no loopback or link-local ones.
    pub addresses: BTreeSet<IpAddr>,
    /// The source address of the default route.
    pub source: Option<IpAddr>,
    /// The networks that it is attached to, each with its interface.
    pub links: Vec<(IpNet, String)>,
    /// The networks that it reaches through a gateway, each with its interface.
    pub routes: Vec<(IpNet, String)>,
    /// The networks that a rule or another routing table claims, each with that line.
    pub diverted: Vec<(IpNet, String)>,
    /// The networks from which its packet filter drops everything.
    pub dropped: Vec<IpNet>,
    /// The TCP ports that something listens on.
    pub ports: BTreeSet<u16>,
}

struct Route<'a> {
    interface: &'a str,
    to: IpNet,
    gateway: IpAddr,
    metric: u32,
}

impl Network {
    pub(super) fn parse(sections: &Sections<'_>) -> Self {
        let routes: Vec<Route<'_>> = sections.rows("routes").filter_map(Route::parse).collect();
        let inet6: Vec<_> = sections.rows("inet6").filter_map(global_ipv6).collect();
        let mut addresses = local_ipv4(sections.lines("fib"));
        addresses.extend(inet6.iter().map(|(subnet, _)| subnet.addr()));
        let attached =
            routes.iter().filter(|it| it.gateway.is_unspecified() && it.to.prefix_len() > 0);
        let mut links: Vec<_> = attached.map(|it| (it.to, it.interface.to_owned())).collect();
        links.extend(inet6);

        let told = sections.words("source").skip_while(|word| *word != "src").nth(1);
        let inferred = || {
            let default =
                routes.iter().filter(|it| it.to.prefix_len() == 0).min_by_key(|it| it.metric)?;
            let (link, _) = links.iter().find(|(link, interface)| {
                interface == default.interface && link.contains(&default.gateway)
            })?;
            addresses.iter().copied().find(|address| link.contains(address))
        };
        let source = told.and_then(|word| word.parse().ok()).or_else(inferred);
        let port = |socket: &str| u16::from_str_radix(socket.rsplit_once(':')?.1, 16).ok();
        let distant =
            routes.iter().filter(|it| !it.gateway.is_unspecified() && it.to.prefix_len() > 0);
        let policy = sections.lines("tables").iter().chain(sections.lines("rules"));
        Self {
            source: source.filter(|source| addresses.contains(source)),
            ports: sections.words("listeners").filter_map(port).collect(),
            addresses,
            links,
            routes: distant.map(|it| (it.to, it.interface.to_owned())).collect(),
            diverted: policy.filter_map(|line| diversion(line)).collect(),
            dropped: sections.rows("source-filters").filter_map(|it| dropped_source(&it)).collect(),
        }
    }

    /// Whether an interface of that name has a route.
    pub fn has_link(&self, name: &str) -> bool {
        self.links.iter().chain(&self.routes).any(|(_, interface)| interface == name)
    }
}

fn subnet(word: &str) -> Option<IpNet> {
    word.parse().ok().or_else(|| word.parse::<IpAddr>().ok().map(IpNet::from))
}

/// A line of `ip rule`, or of `ip route` for a table other than the main one.
fn diversion(line: &str) -> Option<(IpNet, String)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let claimed = match words.as_slice() {
        [_, "not", ..] | [.., "lookup", "main"] => None,
        [priority, rest @ ..] if priority.ends_with(':') => rest.iter().find_map(|it| subnet(it)),
        [first, ..] => subnet(first),
        [] => None,
    };
    Some((claimed.filter(|it| it.prefix_len() > 0)?, words.join(" ")))
}

/// A rule of iptables or nftables. One that names a protocol, a destination or the interface on
/// which it applies leaves the Pods' traffic alone.
fn dropped_source(rule: &[&str]) -> Option<IpNet> {
    let is_negated = |at: usize| rule[..at].last() == Some(&"!") || rule.get(at + 1) == Some(&"!=");
    let narrows = |(at, word): (usize, &&str)| match *word {
        "-i" | "-o" | "iif" | "iifname" | "oif" | "oifname" => !is_negated(at),
        word => {
            ["-p", "-d", "daddr", "dport", "protocol", "l4proto", "--ctstate", "ct"].contains(&word)
        }
    };
    let at = rule.iter().position(|word| ["-s", "saddr"].contains(word))?;
    subnet(rule.get(at + 1)?).filter(|_| !is_negated(at) && !rule.iter().enumerate().any(narrows))
}

impl<'a> Route<'a> {
    /// A row of /proc/net/route, as a little-endian host writes it.
    fn parse(row: Vec<&'a str>) -> Option<Self> {
        let &[interface, base, gateway, _, _, _, metric, mask, ..] = row.as_slice() else {
            return None;
        };
        let number = |hex| u32::from_str_radix(hex, 16).ok();
        let address = |hex| Some(IpAddr::from(number(hex)?.to_le_bytes()));
        let to = IpNet::with_netmask(address(base)?, address(mask)?).ok()?;
        Some(Self { interface, to, gateway: address(gateway)?, metric: metric.parse().ok()? })
    }
}

/// In /proc/net/fib_trie, a line `/32 host LOCAL` follows each of the host's own addresses.
fn local_ipv4(lines: &[&str]) -> BTreeSet<IpAddr> {
    let mut leaf: Option<Ipv4Addr> = None;
    let mut addresses = BTreeSet::new();
    for line in lines.iter().map(|line| line.trim()) {
        if let Some(address) = line.strip_prefix("|-- ") {
            leaf = address.parse().ok();
        } else if line.starts_with("/32 host LOCAL") {
            let usable = leaf.filter(|it| !it.is_loopback() && !it.is_link_local());
            addresses.extend(usable.map(IpAddr::V4));
        }
    }
    addresses
}

/// A row of /proc/net/if_inet6.
fn global_ipv6(row: Vec<&str>) -> Option<(IpNet, String)> {
    let &[address, _, bits, "00", _, interface] = row.as_slice() else { return None };
    let base = Ipv6Addr::from_bits(u128::from_str_radix(address, 16).ok()?).into();
    Some((IpNet::new(base, u8::from_str_radix(bits, 16).ok()?).ok()?, interface.to_owned()))
}
