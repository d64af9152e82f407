//! What a master's API server says of the whole cluster, and the way to that server.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Limits, Source};
use caulk_spec::Program;
use caulk_spec::record::Node;
use openssl::x509::X509;

use super::certificates::alt_names;
use super::{Probe, call};
use crate::script::{PROBES, Script};
use crate::sections::Sections;
use crate::{NodePaths, Version};

/// Fails unless the master's own API server is ready.
pub struct ApiIsReady;

/// Reads the administrator's kubeconfig.
pub struct AdminKubeconfig;

/// Lists each node once for each of its addresses.
pub struct Nodes;

/// Reads the documents that kubeadm has stored in a cluster of that version.
pub struct StoredConfig<'a> {
    pub version: &'a Version,
    pub limits: &'a Limits,
}

pub struct Kubeconfig {
    pub text: String,
    /// The URL of the master's own API server.
    pub own_server: String,
    /// The names and addresses in that server's certificate.
    pub server_names: Vec<String>,
}

impl Probe for ApiIsReady {
    type Answer = ();
    const PURPOSE: &'static str = "reach its API server";

    fn program(&self, paths: &NodePaths) -> Program {
        call("require_ready_api", paths)
    }

    fn parse(&self, _: &str) -> Result<(), Diagnostic> {
        Ok(())
    }
}

impl Probe for AdminKubeconfig {
    type Answer = Kubeconfig;
    const PURPOSE: &'static str = "read the kubeconfig";

    fn program(&self, paths: &NodePaths) -> Program {
        call("show_kubeconfig", paths)
    }

    fn parse(&self, output: &str) -> Result<Kubeconfig, Diagnostic> {
        let sections = Sections::new(output);
        let certificate = X509::from_pem(sections.text("certificate").as_bytes());
        Ok(Kubeconfig {
            text: sections.text("kubeconfig"),
            own_server: sections.first("api").unwrap_or_default().to_owned(),
            server_names: certificate.map(|it| alt_names(&it)).unwrap_or_default(),
        })
    }
}

impl Probe for Nodes {
    type Answer = Vec<Node>;
    const PURPOSE: &'static str = "list the nodes";

    fn program(&self, paths: &NodePaths) -> Program {
        call("show_nodes", paths)
    }

    fn parse(&self, output: &str) -> Result<Vec<Node>, Diagnostic> {
        let sections = Sections::new(output);
        let masters: BTreeSet<&str> = sections.words("masters").collect();
        let mut nodes = Vec::new();
        for row in sections.rows("nodes") {
            let [name, version, addresses @ ..] = row.as_slice() else { continue };
            nodes.extend(addresses.iter().filter_map(|it| it.parse().ok()).map(|address| Node {
                version: Some((*version).to_owned()),
                ..Node::new((*name).to_owned(), address, masters.contains(name))
            }));
        }
        Ok(nodes)
    }
}

impl Probe for StoredConfig<'_> {
    type Answer = Vec<caulk_yaml::Node>;
    const PURPOSE: &'static str = "read kubeadm's settings";

    fn program(&self, paths: &NodePaths) -> Program {
        let names = self.version.kubelet_config_names();
        Script::with(PROBES).call_with("print_stored_config", names).program(paths)
    }

    fn parse(&self, output: &str) -> Result<Self::Answer, Diagnostic> {
        let source = Source::new("the cluster's kubeadm settings", output);
        let mut documents = caulk_yaml::parse(&source, self.limits)?;
        documents.retain(|document| !document.is_null());
        Ok(documents)
    }
}
