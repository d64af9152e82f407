//! Reads the Cluster document of any dialect.

use caulk_base::{Diagnostic, Limits};
use caulk_image::Reference;
use caulk_yaml::Node;

use super::dialect::Dialect;
use super::reader::Reader;
use super::shorthand::{drop_unset, items, rename, tidy_config};
use super::{hosts, saved};
use crate::{API_VERSION, Cluster, MASTER, NODE};

/// Returns the cluster, and the reason why it must not be applied if there is one.
pub(super) fn read(
    mut document: Node,
    reader: &mut Reader<'_>,
    limits: &Limits,
) -> Option<(Cluster, Option<Diagnostic>)> {
    let sign_of_hosts = document.get("spec").and_then(sign_of_hosts);
    if reader.dialect != Dialect::Caulk {
        convert_from_sealos_or_sealer(&mut document);
    }
    if let Some(spec) = document.get_mut("spec") {
        prepare(spec, reader, limits);
    }
    let mut cluster: Cluster = reader.decode(&document)?;
    hosts::join_repeats(&mut cluster.spec, reader.problems);

    let sign = sign_of_hosts.or(reader.unknown_field.take());
    let not_applicable = sign.filter(|_| cluster.spec.hosts.is_empty()).map(|(field, span)| {
        Diagnostic::error(format!("the file names no host, yet it has `{field}`"))
            .at(span.as_ref())
            .help("list the hosts under spec.hosts; to install on this machine, remove that field")
    });
    Some((Cluster::new(cluster.name().clone(), cluster.spec), not_applicable))
}

/// A field that shows that the file was meant for other machines than this one.
fn sign_of_hosts(spec: &Node) -> Option<(String, Option<caulk_base::Span>)> {
    let is_sign = |(key, value): &(&Node, &Node)| match key.text() {
        Some("ssh" | "masters" | "nodes") => true,
        Some("hosts") => value.as_sequence().is_none_or(|groups| !groups.is_empty()),
        _ => false,
    };
    let (key, _) = spec.as_mapping()?.entries().find(is_sign)?;
    Some((key.text()?.to_owned(), key.span().cloned()))
}

/// Expands the short forms that all dialects share.
fn prepare(spec: &mut Node, reader: &mut Reader<'_>, limits: &Limits) {
    if let Some(registry) = spec.get_mut("registry") {
        for kind in ["localRegistry", "externalRegistry"] {
            if let Some(settings) = registry.get_mut(kind) {
                drop_unset(
                    settings,
                    &["domain", "username", "password", "cert", "prefix", "pullSecret"],
                );
            }
        }
        drop_unset(registry, &["localRegistry", "externalRegistry"]);
    }
    drop_unset(spec, &["image", "dataRoot", "registry", "containerRuntime"]);
    if let Some(image) = spec.get_mut("image").filter(|image| image.text().is_some()) {
        *image = Node::sequence([image.clone()]);
    }
    for entry in items(spec, "image") {
        if entry.text().is_some() {
            *entry = Node::mapping([("name", entry.clone())]).with_span(entry.span().cloned());
        }
        if reader.dialect != Dialect::Caulk
            && let Some(name) = entry.get_mut("name")
        {
            lower_repository(name, reader);
        }
        reader.review_env(entry);
    }
    for app in items(spec, "apps") {
        reader.review_env(app);
        // `helm:` with nothing after it asks for that launch with its defaults.
        let launches = app.get_mut("launch").and_then(Node::as_mapping_mut);
        for (kind, launch) in launches.into_iter().flat_map(|launches| launches.iter_mut()) {
            match kind {
                "helm" | "helmfile" | "shell" if launch.is_null() => {
                    *launch = Node::mapping::<&str>([])
                }
                "kube" if launch.is_null() => *launch = Node::sequence([Node::null()]),
                _ => {}
            }
        }
    }
    items(spec, "configs").for_each(tidy_config);
    reader.review_env(spec);
    hosts::prepare(spec, reader, limits.hosts);
}

/// Lowers the case of a repository's name. sealos and sealer files may have capitals there, which
/// no registry or store accepts.
fn lower_repository(name: &mut Node, reader: &mut Reader<'_>) {
    let Some(text) = name.as_str().filter(|text| text.parse::<Reference>().is_err()) else {
        return;
    };
    let last_part = text.rfind('/').unwrap_or(0);
    let (repository, version) =
        text.split_at(text[last_part..].find([':', '@']).map_or(text.len(), |end| last_part + end));
    let lowered = repository.to_ascii_lowercase() + version;
    if lowered.parse::<Reference>().is_ok() {
        let warning = Diagnostic::warning(format!(
            "a repository has no capitals, so this is read as {lowered}"
        ));
        reader.problems.push(warning.at(name.span()));
        *name = Node::string(lowered).with_span(name.span().cloned());
    }
}

fn convert_from_sealos_or_sealer(document: &mut Node) {
    document.insert("apiVersion", Node::string(API_VERSION));
    saved::drop_superseded_images(document);
    // What those tools recorded about a past run is not part of the desired state.
    document.remove("status");
    document.get_mut("metadata").and_then(|metadata| metadata.remove("creationTimestamp"));
    let Some(spec) = document.get_mut("spec") else { return };
    rename(spec, "cmd", "command");
    hosts_from_first_schema(spec);
    network_from_first_schema(spec);
}

/// Converts `masters.ipList` and `nodes.ipList` of sealer's first schema into `hosts`.
fn hosts_from_first_schema(spec: &mut Node) {
    if spec.get("hosts").is_some() {
        return;
    }
    let mut groups = Vec::new();
    for (field, role) in [("masters", MASTER), ("nodes", NODE)] {
        if let Some(ips) = spec.get_mut(field).and_then(|group| group.remove("ipList")) {
            groups.push(Node::mapping([
                ("ips", ips),
                ("roles", Node::sequence([Node::string(role)])),
            ]));
            drop_unset(spec, &[field]);
        }
    }
    if !groups.is_empty() {
        spec.insert("hosts", Node::sequence(groups));
    }
}

/// Converts `network` and `certSANS` of sealer's first schema into kubeadm's settings.
fn network_from_first_schema(spec: &mut Node) {
    let mut settings = Node::null();
    let subnets = [("podCIDR", "podSubnet"), ("svcCIDR", "serviceSubnet")]
        .map(|(theirs, ours)| Some((ours, spec.get_mut("network")?.remove(theirs)?)));
    if subnets.iter().any(Option::is_some) {
        settings.insert("networking", Node::mapping(subnets.into_iter().flatten()));
        drop_unset(spec, &["network"]);
    }
    if let Some(names) = spec.remove("certSANS") {
        settings.insert("apiServer", Node::mapping([("certSANs", names)]));
    }
    if !settings.is_null() {
        settings.insert("apiVersion", Node::string("kubeadm.k8s.io/v1beta2"));
        settings.insert("kind", Node::string("ClusterConfiguration"));
        spec.insert("kubeadm", Node::sequence([settings]));
    }
}
