//! Old addresses with the new ones that replace them, as `readdress` is given them.

use std::fmt;
use std::net::IpAddr;

use caulk_base::{Diagnostic, Limit};

use crate::Address;

/// One `OLD=NEW`. A range or a network stands for each of its addresses, in order.
#[derive(Clone, Debug)]
pub struct Moves {
    text: String,
    pub pairs: Vec<(Address, Address)>,
}

impl Moves {
    pub fn parse(text: &str, limit: Limit) -> Result<Self, Diagnostic> {
        let refusal = |problem: &str| Diagnostic::error(format!("`{text}` {problem}"));
        let (old, new) = text
            .split_once('=')
            .ok_or_else(|| refusal("is not OLD=NEW").help("write it as 192.0.2.2=198.51.100.2"))?;
        let (old, new) = (Address::expand(old, limit)?, Address::expand(new, limit)?);
        if old.len() != new.len() {
            let problem = format!("has {} old addresses, and {} new ones", old.len(), new.len());
            return Err(refusal(&problem).help("give as many of each"));
        }
        Ok(Self { text: text.to_owned(), pairs: old.into_iter().zip(new).collect() })
    }
}

impl fmt::Display for Moves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Replaces `old` wherever it stands as a whole address, and not as the start of a network.
pub(crate) fn replace_address(text: &str, old: IpAddr, new: IpAddr) -> String {
    let goes_on = |c: char| c.is_ascii_alphanumeric() || c == '.' || (c == ':' && old.is_ipv6());
    let old = old.to_string();
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(&old) {
        let (before, after) = (&text[..start], &text[start + old.len()..]);
        let is_network =
            after.strip_prefix('/').is_some_and(|bits| bits.starts_with(char::is_numeric));
        if !(before.ends_with(goes_on) || after.starts_with(goes_on) || is_network) {
            replaced += &format!("{}{new}", &text[copied..start]);
            copied = start + old.len();
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use caulk_base::Limits;

    use super::*;

    #[test]
    fn a_network_keeps_each_hosts_place_in_it() {
        let parse = |text| Moves::parse(text, Limits::default().hosts);
        let moves = parse("192.0.2.0/24=198.51.100.0/24").unwrap();
        let (old, new) = &moves.pairs[7];
        assert_eq!([old.name(), new.name()], ["192.0.2.7", "198.51.100.7"]);
        for mistake in ["192.0.2.1", "192.0.2.1=", "=", "192.0.2.1-3=198.51.100.1-2", "a=b=c"] {
            assert!(parse(mistake).is_err(), "{mistake}");
        }
    }

    #[test]
    fn only_whole_addresses_are_replaced() {
        for (old, new, text, expected) in [
            (
                "10.0.0.1",
                "10.9.0.1",
                "https://10.0.0.1:2379,10.0.0.1",
                "https://10.9.0.1:2379,10.9.0.1",
            ),
            (
                "10.0.0.1",
                "10.9.0.1",
                "10.0.0.12 110.0.0.1 10.0.0.1/32",
                "10.0.0.12 110.0.0.1 10.0.0.1/32",
            ),
            ("fd00::1", "fd01::1", "[fd00::1]:2379 fd00::1:2", "[fd01::1]:2379 fd00::1:2"),
        ] {
            assert_eq!(replace_address(text, old.parse().unwrap(), new.parse().unwrap()), expected);
        }
    }
}
