//! The kind of machine that an image is for.

use std::fmt;
use std::str::FromStr;

use caulk_base::Diagnostic;

/// An operating system and architecture in OCI's words, with one spelling for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Platform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a platform: expected OS/ARCH, as in linux/amd64 or linux/arm/v7")]
pub struct PlatformError(String);

impl Platform {
    pub fn new(os: &str, architecture: &str, variant: Option<&str>) -> Self {
        let (architecture, variant) = match (architecture, variant.filter(|v| !v.is_empty())) {
            ("x86_64" | "x86-64" | "amd64", variant) => ("amd64", variant.filter(|&v| v != "v1")),
            ("aarch64" | "arm64", variant) => ("arm64", variant.filter(|&v| v != "v8")),
            ("i386" | "i686" | "x86", _) => ("386", None),
            ("arm" | "armv7l" | "armv8l" | "armhf", None) => ("arm", Some("v7")),
            ("armv6l" | "armel", None) => ("arm", Some("v6")),
            ("loongarch64", variant) => ("loong64", variant),
            other => other,
        };
        Self {
            os: os.to_owned(),
            architecture: architecture.to_owned(),
            variant: variant.map(str::to_owned),
        }
    }

    /// The platform of a Linux host whose `uname -m` says `machine`.
    pub fn from_uname(machine: &str) -> Self {
        Self::new("linux", machine.trim(), None)
    }

    /// Linux on this machine's processor: images are for Linux wherever they are built.
    pub fn native() -> Self {
        match std::env::consts::ARCH {
            "powerpc64" if cfg!(target_endian = "little") => Self::from_uname("ppc64le"),
            machine => Self::from_uname(machine),
        }
    }

    pub fn os(&self) -> &str {
        &self.os
    }

    pub fn architecture(&self) -> &str {
        &self.architecture
    }

    pub fn variant(&self) -> Option<&str> {
        self.variant.as_deref()
    }

    /// The file name of caulk for this platform, such as `caulk-linux-arm64`.
    pub fn release_name(&self) -> String {
        format!("caulk-{}", self.to_string().replace('/', "-"))
    }
}

impl FromStr for Platform {
    type Err = PlatformError;

    fn from_str(text: &str) -> Result<Self, PlatformError> {
        let lower = text.to_ascii_lowercase();
        let parts: Vec<&str> = lower.split('/').collect();
        let is_word = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match parts[..] {
            _ if !parts.iter().all(is_word) => Err(PlatformError(text.to_owned())),
            [os, architecture] => Ok(Self::new(os, architecture, None)),
            [os, architecture, variant] => Ok(Self::new(os, architecture, Some(variant))),
            _ => Err(PlatformError(text.to_owned())),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)?;
        if let Some(variant) = &self.variant {
            write!(f, "/{variant}")?;
        }
        Ok(())
    }
}

impl From<PlatformError> for Diagnostic {
    fn from(error: PlatformError) -> Self {
        Self::error(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platform_has_one_spelling() {
        assert_eq!(Platform::from_uname("x86_64\n").to_string(), "linux/amd64");
        assert_eq!(Platform::from_uname("armv7l").to_string(), "linux/arm/v7");
        assert_eq!("linux/arm64/v8".parse(), Ok(Platform::from_uname("aarch64")));
        for wrong in ["", "amd64", "linux/", "linux/arm/v7/x", "linux/amd64,linux/arm64"] {
            assert!(wrong.parse::<Platform>().is_err(), "{wrong}");
        }
    }
}
