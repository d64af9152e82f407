//! A number of hosts that may be given as a percentage.

use std::str::FromStr;

/// Some of the hosts, written `3` or `10%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Hosts(usize),
    Percent(usize),
}

impl Share {
    /// How many of `hosts` that is, rounded down.
    pub fn of(self, hosts: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => hosts * percent / 100,
        }
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|it| *it <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Hosts),
        };
        share.ok_or("give a number of hosts, or a share of them from 0% to 100%")
    }
}
