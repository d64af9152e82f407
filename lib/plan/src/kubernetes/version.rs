//! Versions of Kubernetes, and the ways from one to another.

use std::fmt;
use std::str::FromStr;

use caulk_base::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
    /// Such as `-rc.1`, or a vendor's mark.
    suffix: String,
}

impl Version {
    pub fn is_at_least(&self, minor: u32) -> bool {
        (self.major, self.minor) >= (1, minor)
    }

    /// Refuses a change that Kubernetes does not survive.
    pub(crate) fn check_reachable_from(&self, old: &Self) -> Result<(), Diagnostic> {
        let numbers = |version: &Self| (version.major, version.minor, version.patch);
        if numbers(self) < numbers(old) {
            return Err(Diagnostic::error(format!(
                "the cluster runs Kubernetes {old}, and cannot be downgraded to {self}"
            ))
            .help(format!("run a rootfs of {old} or later")));
        }
        let next = old.minor.saturating_add(1);
        if (self.major, self.minor) > (old.major, next) {
            return Err(Diagnostic::error(format!(
                "an upgrade from Kubernetes {old} to {self} would skip a minor version"
            ))
            .help(format!("run a rootfs of {}.{next} first", old.major)));
        }
        Ok(())
    }
}

impl FromStr for Version {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let (numbers, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
        let numbers: Option<Vec<u32>> = numbers.split('.').map(|it| it.parse().ok()).collect();
        let is_plain = suffix.chars().all(|c| c.is_ascii_alphanumeric() || "-+.".contains(c));
        match numbers.as_deref() {
            Some(&[major, minor, patch]) if is_plain => {
                Ok(Self { major, minor, patch, suffix: suffix.to_owned() })
            }
            _ => Err(Diagnostic::error(format!("{text:?} is not a version of Kubernetes"))
                .help("write it as v1.34.3")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}.{}{}", self.major, self.minor, self.patch, self.suffix)
    }
}
