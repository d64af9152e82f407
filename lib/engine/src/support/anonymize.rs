//! Replaces a site's names and addresses, each with one alias wherever it stands.

use std::collections::HashMap;
use std::net::IpAddr;

use caulk_spec::{Host, Ssh};

use crate::{Cluster, report};

/// These say nothing of a site, and replacing them would garble the text.
const COMMON_NAMES: [&str; 7] =
    ["default", "root", "localhost", "kubernetes", "master", "node", "caulk"];

#[derive(Default)]
pub(super) struct Aliases {
    /// Each is in lower case, with the word that its alias starts with. The longest come first.
    names: Vec<(String, &'static str)>,
    given: HashMap<String, String>,
    counts: HashMap<&'static str, usize>,
}

impl Aliases {
    pub(super) fn of(cluster: &Cluster<'_>) -> Self {
        let record = &cluster.record;
        let spec = &record.spec;
        let mut names = vec![(record.name.to_string(), "cluster")];
        let mut add = |name: &str, kind| names.push((name.to_owned(), kind));
        for host in record.hosts.values() {
            host.address.iter().for_each(|address| add(address.name(), "host"));
            host.node.iter().for_each(|node| add(&node.name, "host"));
        }
        let logins = spec.hosts.iter().map(|host: &Host| &host.ssh).chain([&spec.ssh]);
        for Ssh { user, .. } in logins {
            user.iter().for_each(|user| add(user, "user"));
        }
        let runs = report::history(cluster).unwrap_or_default();
        let operators =
            runs.iter().filter_map(|run| run.operator.as_ref()).chain([&cluster.context.operator]);
        for (user, machine) in operators.filter_map(|it| it.split_once('@')) {
            add(user, "user");
            add(machine, "host");
        }
        spec.host_aliases.iter().flat_map(|it| &it.hostnames).for_each(|name| add(name, "name"));
        spec.registry.external_registry.iter().for_each(|it| add(&it.domain, "name"));
        Self::with(names)
    }

    fn with(names: Vec<(String, &'static str)>) -> Self {
        let mut names =
            Vec::from_iter(names.into_iter().map(|(name, kind)| (name.to_ascii_lowercase(), kind)));
        names.retain(|(name, _)| {
            !(name.is_empty()
                || COMMON_NAMES.contains(&name.as_str())
                || name.parse::<IpAddr>().is_ok())
        });
        names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        Self { names, ..Self::default() }
    }

    pub(super) fn apply(&mut self, text: &str) -> String {
        let mut result = String::new();
        let mut rest = text;
        let mut is_in_word = false;
        while let Some(first) = rest.chars().next() {
            let found =
                if is_in_word { None } else { address_at(rest).or_else(|| self.name_at(rest)) };
            match found {
                Some((length, name, kind)) => {
                    result += self.alias(name, kind);
                    rest = &rest[length..];
                }
                None => {
                    let (passed, after) =
                        rest.split_at(escape_at(rest).unwrap_or(first.len_utf8()));
                    result += passed;
                    rest = after;
                    is_in_word = first.is_ascii_alphanumeric();
                }
            }
        }
        result
    }

    /// A name that the record knows, or else a domain name that is none of the field's own.
    fn name_at(&self, text: &str) -> Option<(usize, String, &'static str)> {
        let word = leading(text, |c| c.is_ascii_alphanumeric() || ".-".contains(c));
        let word = word.trim_end_matches(['.', '-']).to_ascii_lowercase();
        let starts_word = |(name, _): &&(String, &str)| {
            let rest = word.strip_prefix(name.as_str());
            rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
        };
        match self.names.iter().find(starts_word) {
            Some((name, kind)) if name.len() == word.len() || !is_sites_domain(&word) => {
                Some((name.len(), name.clone(), *kind))
            }
            _ => is_sites_domain(&word).then(|| (word.len(), word.clone(), "name")),
        }
    }

    fn alias(&mut self, name: String, kind: &'static str) -> &str {
        self.given.entry(name).or_insert_with(|| {
            let count = self.counts.entry(kind).or_default();
            *count += 1;
            format!("[{kind}-{count}]")
        })
    }
}

/// The length of a URL's or a log's escape, after which a new word begins.
fn escape_at(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'%', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => Some(3),
        [b'\\', b'n' | b't', ..] => Some(2),
        _ => None,
    }
}

fn leading(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    text.split(|c| !belongs(c)).next().unwrap_or_default()
}

/// An IP address other than loopback, or a hardware address.
fn address_at(text: &str) -> Option<(usize, String, &'static str)> {
    let hex = leading(text, |c| c.is_ascii_hexdigit() || c == ':');
    let hex = if hex.ends_with("::") { hex } else { hex.trim_end_matches(':') };
    let ends_word = !text[hex.len()..].starts_with(|c: char| c.is_ascii_alphanumeric());
    if ends_word && hex.len() == 17 && hex.split(':').all(|part| part.len() == 2) {
        return Some((hex.len(), hex.to_ascii_lowercase(), "mac"));
    }
    let decimal = leading(text, |c| c.is_ascii_digit() || c == '.').trim_end_matches('.');
    let candidates = [Some(decimal), Some(hex).filter(|_| ends_word)];
    let (length, address) = candidates
        .into_iter()
        .flatten()
        .find_map(|it| Some((it.len(), it.parse::<IpAddr>().ok()?)))?;
    (!address.is_loopback() && !address.is_unspecified())
        .then(|| (length, address.to_string(), "address"))
}

/// Files and fields have dots in their names too, so only the endings that sites use count.
fn is_sites_domain(word: &str) -> bool {
    const ENDINGS: [&str; 15] = [
        "com", "net", "org", "gov", "mil", "edu", "int", "lan", "corp", "internal", "intra",
        "home", "local", "example", "test",
    ];
    const PUBLIC: [&str; 4] = ["cluster.local", "github.com", "golang.org", "debian.org"];
    let is_public = PUBLIC
        .iter()
        .any(|it| word.strip_suffix(it).is_some_and(|it| it.is_empty() || it.ends_with('.')));
    word.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending)) && !is_public
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_and_address_gets_one_alias_and_nothing_else_changes() {
        let names = [("edge", "cluster"), ("Edge-1", "host"), ("root", "user")];
        let mut aliases = Aliases::with(names.map(|(name, kind)| (name.to_owned(), kind)).into());
        for (text, expected) in [
            (
                "etcd-edge-1 of edge, not edge-12 or ledger",
                "etcd-[host-1] of [cluster-1], not [cluster-1]-12 or ledger",
            ),
            (
                "https://192.0.2.1:6443, 192.0.2.10 and 192.0.2.1.",
                "https://[address-1]:6443, [address-2] and [address-1].",
            ),
            (
                "[2001:db8::1]:22 2001:DB8:0::1/64 2001:db8::/32",
                "[[address-3]]:22 [address-3]/64 [address-4]/32",
            ),
            (r"name%3Dedge-1&\nedge", r"name%3D[host-1]&\n[cluster-1]"),
            ("link/ether 02:42:ac:11:00:02", "link/ether [mac-1]"),
            ("EDGE-1.plant.example api.plant.example", "[name-1] [name-2]"),
        ] {
            assert_eq!(aliases.apply(text), expected);
        }
        let plain = "root 127.0.0.1 0.0.0.0 v1.34.3 12:30:45 kubelet.go:12 apiserver.cluster.local registry.k8s.io Zoë";
        assert_eq!(aliases.apply(plain), plain);
    }
}
