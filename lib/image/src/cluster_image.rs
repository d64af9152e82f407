//! What an image says about how it is installed.

use std::collections::BTreeMap;
use std::fmt;

use caulk_base::RelPath;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterImage {
    pub kind: ImageKind,
    pub env: Vec<(String, String)>,
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub labels: BTreeMap<String, String>,
    pub apps: Vec<App>,
    /// sealer's `CMDS`: shell lines that run instead of the apps.
    pub launch_cmds: Vec<String>,
    /// sealer's `LAUNCH`: the apps to launch, in order.
    pub launch_apps: Option<Vec<String>>,
    /// Whether sealer built it, or it is sealer's kind of Kubernetes image.
    pub is_sealers: bool,
}

/// Decides which hosts get an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImageKind {
    #[default]
    Application,
    Patch,
    Rootfs,
    KubeInstaller,
}

impl ImageKind {
    pub const ALL: [Self; 4] = [Self::Application, Self::Patch, Self::Rootfs, Self::KubeInstaller];

    pub fn name(self) -> &'static str {
        match self {
            Self::Application => "application",
            Self::Patch => "patch",
            Self::Rootfs => "rootfs",
            Self::KubeInstaller => "kube-installer",
        }
    }
}

impl fmt::Display for ImageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One of the applications that an image holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct App {
    pub name: String,
    /// How the app is launched, or `None` if its files do not show that.
    pub kind: Option<AppKind>,
    /// The app's files, relative to its folder.
    pub files: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The words of `APPCMDS`.
    pub cmds: Vec<String>,
}

impl App {
    /// Whether `name` can be the name of one folder.
    pub fn is_valid_name(name: &str) -> bool {
        !matches!(name, "" | "." | "..") && !name.contains(|c: char| c == '/' || c.is_control())
    }

    /// Where its files are in the image. Images with an invalid app name are refused when read.
    pub fn folder(&self) -> RelPath {
        format!("application/apps/{}", self.name).parse().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppKind {
    Helm,
    Helmfile,
    Kube,
    Shell,
}

impl AppKind {
    pub const ALL: [Self; 4] = [Self::Helm, Self::Helmfile, Self::Kube, Self::Shell];

    pub fn name(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Helmfile => "helmfile",
            Self::Kube => "kube",
            Self::Shell => "shell",
        }
    }
}

impl fmt::Display for AppKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
