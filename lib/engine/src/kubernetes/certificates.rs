//! The certificates that kubeadm keeps on masters.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::probe::{Certificate, Certificates};
use serde::Serialize;

use super::nodes::Nodes;
use crate::{Cluster, Observer};

/// As JSON this is a public format.
#[derive(Serialize)]
pub struct HostCertificate {
    pub host: String,
    #[serde(flatten)]
    pub certificate: Certificate,
}

/// Returns the certificates of the masters that answer, and why the others did not.
pub fn certificates(
    cluster: &Cluster<'_>,
    observer: &dyn Observer,
) -> Result<(Vec<HostCertificate>, Diagnostics), Diagnostic> {
    let mut nodes = Nodes::of(cluster, observer)?;
    let mut all = Vec::new();
    let mut failures = Diagnostics::default();
    for (id, answer) in nodes.ask(&nodes.masters(), &Certificates)? {
        let on_host = |certificate| HostCertificate { host: nodes.name(id), certificate };
        all.extend(failures.keep(answer).into_iter().flatten().map(on_host));
    }
    Ok((all, failures))
}
