//! Which helm it is, since 3 and 4 differ in their flags.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// The first version in what `helm version` prints, such as `v3.19.0+g3d8990f`.
    pub fn find(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(str::parse);
            let major = numbers.next()?.ok()?;
            let minor = numbers.next()?.ok()?;
            Some(Self::new(major, minor, numbers.next().and_then(Result::ok).unwrap_or(0)))
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_as_builds_print_them() {
        assert_eq!(Version::find("v3.19.0+g3d8990f\n"), Some(Version::new(3, 19, 0)));
        assert_eq!(Version::find("v4.2+unreleased"), Some(Version::new(4, 2, 0)));
        assert_eq!(Version::find("Client: v2.17.0-rc.1"), Some(Version::new(2, 17, 0)));
        assert_eq!(Version::find("usage: helm3"), None);
    }
}
