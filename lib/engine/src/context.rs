//! What the engine is told about the machine that it runs on.

use std::path::PathBuf;

use caulk_base::Limits;
use caulk_oci::Store;
use caulk_registry::client::Registries;

pub struct Context {
    /// Holds a folder for each cluster.
    pub clusters: PathBuf,
    pub store: Store,
    /// The operator's logins and certificates, with which a site's registry is reached.
    pub registries: Registries,
    pub limits: Limits,
    /// The running binary, which nodes get a copy of.
    pub caulk: Option<PathBuf>,
    /// The folder that holds `.ssh`.
    pub home: Option<PathBuf>,
    /// The SSH agent's socket.
    pub agent: Option<PathBuf>,
    /// What commands start from where the cluster is this machine.
    pub local_env: Vec<(String, String)>,
    /// Whether the user's options, and not their shell, gave its `KUBECONFIG`.
    pub is_kubeconfig_chosen: bool,
    pub is_root: bool,
    /// Who other operators are told has the lease.
    pub operator: String,
    /// Tells this machine from others.
    pub machine: String,
}
