//! All that the rootfs and the Spec ask of Kubernetes.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::Digest;
use caulk_kubeadm::services::HostFile;
use caulk_kubeadm::{Documents, NodeOp, NodePaths, NodeSettings, ports};
use caulk_spec::record::{Fingerprint, HostId, Node};
use caulk_spec::{Entry, NODE};
use serde_json::json;

use super::builtins::Builtins;
use super::hooks::{self, Hook};
use super::plugins::{Phase, Plugins};
use super::safeguards::WantedSafeguards;
use super::{Kubernetes, RegistryKind};
use crate::layout::workdir;
use crate::steps::{Target, Targets};
use crate::{Inputs, Line, Task};

pub(crate) struct Wanted<'a> {
    pub(crate) inputs: Inputs<'a>,
    pub(crate) model: Arc<Kubernetes>,
    /// The entry of the rootfs.
    pub(crate) entry: &'a Entry,
    pub(crate) documents: Documents,
    /// The documents without caulk's defaults. Fingerprints are made of these, so that a newer
    /// caulk with other defaults does not restart a running cluster.
    pub(crate) given: Documents,
    pub(crate) safeguards: WantedSafeguards,
    pub(crate) plugins: Plugins,
    pub(crate) paths: NodePaths,
    pub(super) builtins: Builtins,
}

impl Wanted<'_> {
    /// Whether this command is to give the host the rootfs.
    pub(crate) fn covers(&self, host: HostId) -> bool {
        let goal = self.inputs.goal;
        let is_new_host = goal.operation.installs()
            && goal.hosts.contains(&host)
            && !goal.skipped_images.contains(self.entry.id());
        self.covers_all() || is_new_host
    }

    pub(crate) fn covers_all(&self) -> bool {
        let goal = self.inputs.goal;
        goal.operation.installs() && goal.covers_image(self.entry.id())
    }

    /// The settings that a running cluster cannot change.
    pub(crate) fn fixed(&self) -> BTreeMap<String, String> {
        let is_rootfs = matches!(self.model.registry.kind, RegistryKind::Rootfs { .. });
        let kind = if is_rootfs { "the rootfs' own" } else { "spec.registry" };
        let mut fixed = self.documents.fixed();
        fixed.insert("registry".to_owned(), kind.to_owned());
        fixed
    }

    pub(crate) fn builtins_on(&self, host: HostId) -> Builtins {
        let mut builtins = self.builtins.clone();
        builtins.add_host(self.inputs.future_node(host).address, &self.inputs.roles(host));
        builtins
    }

    pub(crate) fn line(&self, operation: &NodeOp) -> Line {
        Line::of(operation, &self.paths)
    }

    pub(crate) fn hook_lines(&self, rootfs: &Target<'_>, hook: Hook) -> Vec<Line> {
        hooks::lines(&rootfs.image, hook, self.model.runtime)
    }

    /// The lines of the Plugins whose scope holds one of the host's roles.
    pub(crate) fn plugin_lines(&self, phase: Phase, host: HostId) -> Vec<Line> {
        self.plugins.lines(phase, Some(&self.inputs.roles(host)))
    }

    /// The lines that follow kubeadm's work on a node.
    pub(crate) fn hardening_lines(&self) -> Option<Line> {
        self.safeguards.follows_cis.then(|| self.line(&NodeOp::RestrictFileModes))
    }

    pub(crate) fn config_file(&self, text: String) -> HostFile {
        HostFile { path: self.paths.kubeadm_config(), text }
    }

    pub(crate) fn rootfs_on(&self, host: HostId) -> Result<Target<'_>, Diagnostic> {
        Targets { inputs: self.inputs, kubernetes: Some(self), site: None }.get(self.entry, host)
    }

    /// Lets `task` run in the rootfs' folder, with its env, and gives back the rootfs.
    pub(crate) fn enter_rootfs(&self, task: &mut Task) -> Result<Target<'_>, Diagnostic> {
        let rootfs = self.rootfs_on(task.host())?;
        let id = self.entry.id();
        task.env = rootfs.layers(None).exact;
        // An adopted host has no copy until the first `apply`.
        if self.covers(task.host()) || self.inputs.progress().has_copy(id, task.host()) {
            task.workdir = workdir(&self.inputs.layout.image(id), &RelPath::root());
        }
        Ok(rootfs)
    }

    pub(crate) fn settings_for<'n>(&'n self, host: HostId, node: &'n Node) -> NodeSettings<'n> {
        let takes_pods = self.model.workers.is_empty() || self.inputs.has_role(host, NODE);
        NodeSettings { node, kubeadm: &self.model.version, takes_pods }
    }

    /// Where etcd knows the node, if it is a member.
    pub(crate) fn etcd_peer(&self, node: &Node) -> Option<SocketAddr> {
        let is_member = node.is_master && !self.model.has_external_etcd;
        is_member.then(|| SocketAddr::new(node.address, ports::ETCD_PEER))
    }

    /// The node as the rootfs and the Spec want it.
    pub(crate) fn up_to_date(&self, host: HostId, node: Node) -> Result<Node, Diagnostic> {
        Ok(Node {
            version: Some(self.model.version.to_string()),
            setup: Some(self.setup(host, node.is_master)?),
            names: node.is_master.then(|| Fingerprint::of(&json!(self.given.alt_names()))),
            ..node
        })
    }

    /// What a node is set up from. Env counts only by what it does to the rootfs' files, so that
    /// a variable for the apps restarts no kubelet.
    fn setup(&self, host: HostId, is_master: bool) -> Result<Fingerprint, Diagnostic> {
        let rootfs = self.rootfs_on(host)?;
        let mut files = Vec::new();
        if !self.hook_lines(&rootfs, Hook::Upgrade).is_empty() {
            let env = rootfs.layers(None).exact;
            let folder = rootfs.rendering(&env, true).render(None, &rootfs.configs, &[])?;
            let rendered = folder.into_files().into_iter();
            files.extend(rendered.map(|file| (file.path, Digest::of(&file.bytes))));
        }
        let settings = self.given.node_fingerprint(is_master);
        Ok(Fingerprint::of(&json!([rootfs.digest, files, settings])))
    }
}
