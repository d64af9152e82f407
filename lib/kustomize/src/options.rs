//! What a build may do, and how its output is arranged.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits};
use caulk_fetch::Cache;

/// The settings of a [`Kustomizer`](crate::Kustomizer). The default is that of `kustomize build`,
/// except that it fetches nothing.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which files a kustomization may name.
    pub load_restrictions: LoadRestrictions,
    /// The order of the output, unless the kustomization has `sortOptions`.
    pub order: Order,
    /// Whether every object gets the label `app.kubernetes.io/managed-by`.
    pub managed_by_label: bool,
    /// Bounds on the size and depth of the input.
    pub limits: Limits,
    /// Where URLs and git addresses are fetched to. With none, they are refused.
    pub remotes: Option<Remotes>,
    /// How helm is run. With none, `helmCharts` is refused.
    pub helm: Option<HelmOptions>,
    /// How exec plugins and KRM functions are run. With none, they are refused.
    pub plugins: Option<PluginOptions>,
}

/// Which files a kustomization may name. Its bases and components may always lie elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoadRestrictions {
    /// Only those in or below its own folder, once symbolic links are followed.
    #[default]
    RootOnly,
    /// Any file. A kustomization from a git repository is still confined to its folder.
    None,
}

/// The order of the objects in the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By kind, so that what others depend on comes first, and then by name.
    #[default]
    Legacy,
    /// As they were read and generated.
    Input,
}

/// Fetches files from URLs and git repositories.
#[derive(Clone)]
pub struct Remotes {
    pub(crate) cache: Arc<Cache>,
    pub(crate) warn: Arc<dyn Fn(Diagnostic) + Send + Sync>,
}

impl Remotes {
    /// `warn` is told when an origin cannot be reached and the cache's copy is used.
    pub fn new(cache: Arc<Cache>, warn: impl Fn(Diagnostic) + Send + Sync + 'static) -> Self {
        Self { cache, warn: Arc::new(warn) }
    }
}

impl fmt::Debug for Remotes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remotes").finish_non_exhaustive()
    }
}

/// How charts are rendered.
#[derive(Clone, Debug)]
pub struct HelmOptions {
    /// helm 3 or 4: a name to find in `PATH`, or a path.
    pub command: String,
    /// For charts that have no `kubeVersion`.
    pub kube_version: Option<String>,
    /// For charts that have no `apiVersions`.
    pub api_versions: Vec<String>,
    /// Whether helm is run with `--debug`.
    pub debug: bool,
}

impl Default for HelmOptions {
    fn default() -> Self {
        let command = "helm".to_owned();
        Self { command, kube_version: None, api_versions: Vec::new(), debug: false }
    }
}

/// How plugins are found and run. They are on the real disk, whichever file system is built.
#[derive(Clone, Debug, Default)]
pub struct PluginOptions {
    /// The folder that holds exec plugins, each at `GROUP/VERSION/kind/Kind`.
    pub home: Option<PathBuf>,
    /// Whether a KRM function may be any program that the kustomization names.
    pub exec: bool,
    /// Variables for functions in containers: `KEY=value`, or `KEY` to pass it on.
    pub env: Vec<String>,
    /// Mounts for them, each as `type=bind,src=FOLDER,dst=FOLDER[,rw=true]`.
    pub mounts: Vec<String>,
    /// The docker network for those that ask for one. With none, they are refused.
    pub network: Option<String>,
    /// `UID:GID` to run them as, in place of `nobody`.
    pub user: Option<String>,
}
