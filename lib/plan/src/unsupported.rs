//! What loads, and is refused by name because caulk cannot do it yet.

use caulk_base::{Diagnostic, Diagnostics, Span};
use caulk_image::ImageKind;
use caulk_spec::{Registry, Spec};

use crate::Image;

const HOOKS: [&str; 7] =
    ["check", "init", "clean", "init-registry", "clean-registry", "init-cri", "clean-cri"];

pub(crate) fn in_spec(spec: &Spec, problems: &mut Diagnostics) {
    let mut refuse = |what: String, span: Option<&Span>| {
        let refusal = Diagnostic::error(format!(
            "{what} cannot be applied: caulk does not set up Kubernetes yet"
        ));
        problems.push(
            refusal.at(span).help("remove it to install on a cluster that is already running"),
        );
    };
    for plugin in &spec.plugins {
        refuse(format!("the Plugin {}", plugin.name), plugin.name.span.as_ref());
    }
    for kind in spec.kubeadm.iter().map(|document| document.get("kind")) {
        let name = kind.and_then(|kind| kind.as_str()).unwrap_or("document");
        refuse(format!("the kubeadm {name}"), kind.and_then(|kind| kind.span()));
    }
    if spec.registry != Registry::default() {
        refuse("spec.registry".to_owned(), None);
    }
    if spec.container_runtime.is_some() {
        refuse("spec.containerRuntime".to_owned(), None);
    }
    if let Some(host) = spec.hosts.iter().find(|host| !host.labels.is_empty()) {
        refuse(format!("`labels` on {}", host.address), None);
    }
    if let Some(host) = spec.hosts.iter().find(|host| !host.taints.is_empty()) {
        refuse(format!("`taints` on {}", host.address), None);
    }
    if spec.ssh.encrypted || spec.hosts.iter().any(|host| host.ssh.encrypted) {
        let refusal = Diagnostic::error("ssh.encrypted is not supported");
        problems
            .push(refusal.help("remove it, and give the password itself in ssh.passwd or with -p"));
    }
}

pub(crate) fn in_image(image: &Image) -> Result<(), Diagnostic> {
    let description = &image.description;
    let has_file = |path: &str| image.has(path) || image.has(&format!("{path}.tmpl"));
    let is_base = matches!(description.kind, ImageKind::Rootfs | ImageKind::KubeInstaller);
    let mut found = Vec::new();
    for hook in HOOKS {
        if description.labels.contains_key(hook) {
            found.push(format!("the hook label `{hook}`"));
        } else if is_base && has_file(&format!("scripts/{hook}.sh")) {
            found.push(format!("the hook scripts/{hook}.sh"));
        }
    }
    let labels = description.labels.iter();
    let distributions =
        labels.filter(|(key, _)| key.contains("sealos.io") && key.ends_with("distribution"));
    found.extend(
        distributions.filter(|(_, name)| *name == "k3s").map(|_| "the k3s distribution".to_owned()),
    );
    let traces = [
        (is_base && has_file("etc/kubeadm.yml"), "kubeadm settings in etc/kubeadm.yml"),
        (
            description.kind == ImageKind::KubeInstaller && image.has("plugins"),
            "Plugins in plugins/",
        ),
        (image.has("registry/docker/registry/v2/repositories"), "container images in registry/"),
    ];
    found.extend(
        traces.into_iter().filter(|(is_there, _)| *is_there).map(|(_, what)| what.to_owned()),
    );
    if found.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("caulk cannot yet act on {}", found.join(", ")))
        .help("caulk does not set up Kubernetes or its registry yet; use an image without these"))
}
