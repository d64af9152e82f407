//! `caulk adopt`.

use caulk_base::Diagnostics;
use caulk_engine::{AdoptRequest, Request};
use clap::Args;

use super::change::change;
use super::options::{Execution, FileOptions, Login, Which};
use crate::args::misuse;
use crate::settings::Settings;

/// Record a running kubeadm cluster, from the Clusterfile that sealos or sealer saved
///
/// It marks each host as the cluster's, and changes nothing that runs. The file's rootfs must be in
/// the store, since new nodes are made from it.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk adopt -f ~/.sealos/default/Clusterfile")]
pub(crate) struct Adopt {
    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    login: Login,
}

impl Adopt {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let Some((loaded, path)) = self.file.load(settings)?.zip(self.file.file) else {
            misuse("name the cluster's Clusterfile with -f");
        };
        loaded.not_applicable.map_or(Ok(()), Err)?;
        let name = self.which.cluster.unwrap_or_else(|| loaded.cluster.name().clone());
        let request = AdoptRequest {
            name: path.display().to_string(),
            spec: loaded.cluster.spec,
            concealed: loaded.concealed,
            remembered: loaded.remembered,
            login: self.login.ssh(),
        };
        let context = super::context(settings)?;
        let request = Request::Adopt(Box::new(request));
        change(super::lock(&context, &name)?, request, &Execution::default(), false)
    }
}
