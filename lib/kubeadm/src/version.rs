//! Versions of Kubernetes, and the ways from one to another.

use std::fmt;
use std::str::FromStr;

use caulk_base::Diagnostic;
use caulk_spec::Runtime;

/// The oldest minor version that caulk manages. It is the first that reads kubeadm's v1beta3, and
/// the one that sealer's images bring.
const OLDEST_MINOR: u32 = 22;

/// The versions of kubeadm's configuration that caulk writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConfigVersion {
    V1beta3,
    V1beta4,
}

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

    pub(crate) fn numbers(&self) -> (u32, u32, u32) {
        (self.major, self.minor, self.patch)
    }

    /// Refuses a version that is too old for caulk.
    pub fn check_supported(&self) -> Result<(), Diagnostic> {
        if self.is_at_least(OLDEST_MINOR) {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "Kubernetes {self} is not supported: the oldest that caulk manages is 1.{OLDEST_MINOR}"
        ))
        .help("take a newer rootfs; upgrade a running cluster with kubeadm first"))
    }

    /// The version in which this kubeadm is given its documents.
    pub(crate) fn config_version(&self) -> ConfigVersion {
        if self.is_at_least(31) { ConfigVersion::V1beta4 } else { ConfigVersion::V1beta3 }
    }

    /// The names that the ConfigMap with the kubelet's configuration may have.
    pub(crate) fn kubelet_config_names(&self) -> Vec<String> {
        let versioned = format!("kubelet-config-{}.{}", self.major, self.minor);
        let versioned = Some(versioned).filter(|_| !self.is_at_least(24));
        versioned.into_iter().chain(["kubelet-config".to_owned()]).collect()
    }

    /// The socket of a runtime that was installed in the usual way.
    pub fn default_cri_socket(&self, runtime: Runtime) -> &'static str {
        match runtime {
            Runtime::Containerd => "/run/containerd/containerd.sock",
            Runtime::Docker if self.is_at_least(24) => "/var/run/cri-dockerd.sock",
            Runtime::Docker => "/var/run/dockershim.sock",
        }
    }

    /// Refuses a change that Kubernetes does not survive.
    pub fn check_reachable_from(&self, old: &Self) -> Result<(), Diagnostic> {
        old.check_supported()?;
        if self.numbers() < old.numbers() {
            return Err(Diagnostic::error(format!(
                "the cluster runs Kubernetes {old}, and cannot be downgraded to {self}"
            ))
            .help(format!("run a rootfs of {old} or later")));
        }
        crate::route::refuse_gaps(old, &[], self)
    }
}

impl ConfigVersion {
    pub(crate) fn api_version(self) -> &'static str {
        match self {
            Self::V1beta3 => "kubeadm.k8s.io/v1beta3",
            Self::V1beta4 => "kubeadm.k8s.io/v1beta4",
        }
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
