//! What loads, and is refused by name because nothing would act on it.

use caulk_base::{Diagnostic, Diagnostics, Span};
use caulk_image::ImageKind;
use caulk_spec::Spec;

use crate::Image;
use crate::kubernetes::hooks;

const ADD_A_ROOTFS: &str =
    "add a Kubernetes rootfs to the images, or `caulk adopt` a running cluster";

pub(crate) fn in_spec(spec: &Spec, has_kubernetes: bool, problems: &mut Diagnostics) {
    if spec.ssh.encrypted || spec.hosts.iter().any(|host| host.ssh.encrypted) {
        let refusal = Diagnostic::error("ssh.encrypted is not supported");
        problems
            .push(refusal.help("remove it, and give the password itself in ssh.passwd or with -p"));
    }
    if has_kubernetes {
        return;
    }
    let mut refuse = |what: String, span: Option<&Span>| {
        let refusal =
            Diagnostic::error(format!("{what} cannot be applied: no image brings Kubernetes"));
        problems.push(refusal.at(span).help(format!("remove it, {ADD_A_ROOTFS}")));
    };
    for plugin in &spec.plugins {
        refuse(format!("the Plugin {}", plugin.name), plugin.name.span.as_ref());
    }
    for kind in spec.kubeadm.iter().map(|document| document.get("kind")) {
        let name = kind.and_then(|kind| kind.as_str()).unwrap_or("document");
        refuse(format!("the kubeadm {name}"), kind.and_then(|kind| kind.span()));
    }
    if spec.registry.local_registry.is_some() {
        refuse("spec.registry.localRegistry".to_owned(), None);
    }
    if spec.container_runtime.is_some() {
        refuse("spec.containerRuntime".to_owned(), None);
    }
    let fields = [
        ("files", !spec.files.is_empty()),
        ("vip", spec.vip.is_some()),
        ("secretsEncryption", spec.secrets_encryption == Some(true)),
        ("auditLog", spec.audit_log == Some(true)),
        ("etcdSnapshots", spec.etcd_snapshots.is_some()),
        ("profile", spec.profile.is_some()),
    ];
    for (field, _) in fields.into_iter().filter(|(_, is_set)| *is_set) {
        refuse(format!("spec.{field}"), None);
    }
    if let Some(host) = spec.hosts.iter().find(|host| !host.volumes.is_empty()) {
        refuse(format!("`volumes` on {}", host.address), None);
    }
    if let Some(host) = spec.hosts.iter().find(|host| !host.labels.is_empty()) {
        refuse(format!("`labels` on {}", host.address), None);
    }
    if let Some(host) = spec.hosts.iter().find(|host| !host.taints.is_empty()) {
        refuse(format!("`taints` on {}", host.address), None);
    }
}

pub(crate) fn in_rootfs(image: &Image) -> Result<(), Diagnostic> {
    let names_one =
        |key: &str| key.ends_with("distribution") || key.ends_with("cluster-runtime-type");
    let labels = image.description.labels.iter().filter(|(key, _)| names_one(key));
    let is_there = |name: &&str| {
        labels.clone().any(|(_, value)| value == name) || image.has(&format!("bin/{name}"))
    };
    match ["k3s", "k0s"].into_iter().find(is_there) {
        Some(name) => Err(Diagnostic::error(format!("the {name} distribution is not supported"))
            .help("caulk drives kubeadm; take a Kubernetes rootfs")),
        None => Ok(()),
    }
}

/// For any image but the rootfs that brings Kubernetes.
pub(crate) fn in_image(image: &Image) -> Result<(), Diagnostic> {
    let kind = image.description.kind;
    let is_base = matches!(kind, ImageKind::Rootfs | ImageKind::KubeInstaller);
    let mut found: Vec<String> =
        hooks::stray(image).iter().map(|hook| format!("the hook `{hook}`")).collect();
    let traces = [
        (is_base && image.gives("etc/kubeadm.yml"), "etc/kubeadm.yml"),
        (kind == ImageKind::KubeInstaller && image.has("plugins"), "Plugins in plugins/"),
    ];
    found.extend(traces.into_iter().filter(|(is_there, _)| *is_there).map(|(_, it)| it.to_owned()));
    if !found.is_empty() {
        return Err(Diagnostic::error(format!("caulk cannot act on {}", found.join(", ")))
            .help("these belong in a rootfs that holds bin/kubeadm"));
    }
    Ok(())
}

pub(crate) fn unserved_containers() -> Diagnostic {
    Diagnostic::error("it carries container images, which nothing would serve to the cluster").help(
        "name the site's registry in spec.registry.externalRegistry. If the cluster reaches the \
         images by their own names, set spec.registry.direct: true, or give `run` --direct-pulls",
    )
}
