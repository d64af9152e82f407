//! The images under a rootfs' `via`, held against the versions that the site runs.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, Diagnostics, Source};
use caulk_image::{Digest, ImageKind, Reference};
use caulk_kubeadm::{Version, stops_on_route};
use caulk_oci::{Image, Store};
use caulk_spec::Entry;

use super::{CreateOptions, Since};

/// Returns the names under `via` that the bundle can do without, since the site is past them.
/// `digests` has each image that could be had.
pub(super) fn check(
    options: &CreateOptions,
    digests: &BTreeMap<Reference, Digest>,
    store: &Store,
    problems: &mut Diagnostics,
) -> Vec<Reference> {
    let name = options.cluster.name().as_str();
    let site = options.since.as_ref().and_then(Since::inventory);
    let kubernetes = site.and_then(|site| site.clusters.get(name)?.kubernetes.as_ref());
    let running = kubernetes.iter().flat_map(|it| &it.versions).map(|it| it.parse::<Version>());
    let running = Vec::from_iter(running.filter_map(|version| problems.keep(version)));
    let open = |name: &Reference| store.image(digests.get(name)?, options.platforms.first()?).ok();

    let mut passed = Vec::new();
    let mut may_have_rootfs = false;
    for entry in &options.cluster.spec.image {
        let Some(image) = open(&entry.name) else {
            may_have_rootfs = true;
            continue;
        };
        may_have_rootfs |= is_rootfs(&image);
        let via: Option<Vec<Image>> = entry.via.iter().map(|name| open(name)).collect();
        if let Some(via) = via {
            let checked = check_entry(entry, &image, &via, &running, store);
            let checked = checked.map_err(|error| error.at(entry.name.span.as_ref()));
            passed.extend(problems.keep(checked).into_iter().flatten());
        }
    }
    if !may_have_rootfs && kubernetes.is_some_and(|it| it.rootfs_from_clusterfile) {
        problems.push(
            Diagnostic::error("the site has Kubernetes, and the Clusterfile has no rootfs")
                .help("keep the site's rootfs among the images; the update leaves its blobs out"),
        );
    }
    passed
}

/// `running` is empty where the site's versions are not known.
fn check_entry(
    entry: &Entry,
    image: &Image,
    via: &[Image],
    running: &[Version],
    store: &Store,
) -> Result<Vec<Reference>, Diagnostic> {
    let names = || entry.via.iter().map(|name| &name.value);
    if via.is_empty() && (running.is_empty() || !is_rootfs(image)) {
        return Ok(Vec::new());
    }
    let mut all = names().zip(via).chain([(&entry.name.value, image)]);
    if let Some((name, _)) = all.find(|(_, image)| !is_rootfs(image)) {
        return Err(Diagnostic::error(format!("{name} is no rootfs"))
            .help("`via` is for the entry of the rootfs, and lists its earlier versions"));
    }
    let version = |name: &Reference, image| version_of(image, store).map_err(|it| it.context(name));
    let target = version(&entry.name, image)?;
    let offered = names().zip(via).map(|(name, image)| Ok((version(name, image)?, name)));
    let offered = offered.collect::<Result<Vec<_>, Diagnostic>>()?;

    if running.is_empty() {
        // The site may be past the gap, so this is only a warning.
        let oldest =
            Vec::from_iter(offered.iter().map(|(it, _)| it).chain([&target]).min().cloned());
        stops_on_route(&oldest, offered, &target).map_err(Diagnostic::into_warning)?;
        return Ok(Vec::new());
    }
    let stops = stops_on_route(running, offered, &target)
        .map_err(|refusal| refusal.context(format!("{} on the site's cluster", entry.name)))?;
    let is_needed =
        |name: &Reference| *name == *entry.name || stops.iter().any(|(_, stop)| *stop == name);
    Ok(names().filter(|name| !is_needed(name)).cloned().collect())
}

fn is_rootfs(image: &Image) -> bool {
    matches!(image.cluster.kind, ImageKind::Rootfs | ImageKind::KubeInstaller)
}

/// The version that a rootfs states, in its label or else in its kubeadm documents.
fn version_of(rootfs: &Image, store: &Store) -> Result<Version, Diagnostic> {
    if let Some(label) = rootfs.cluster.labels.get("version") {
        return label.parse();
    }
    let tree = store.tree(rootfs)?;
    // A template is no YAML until the site renders it, so the line itself is looked for.
    let stated = |path: &str| {
        let file = tree.open(&path.parse().ok()?).ok()?;
        let source =
            Source::from_reader(path.to_owned(), file, store.blobs().limits().file_bytes).ok()?;
        let mut lines = source.text().lines();
        let value = lines.find_map(|line| line.strip_prefix("kubernetesVersion:"))?;
        value.split_whitespace().next()?.trim_matches(['"', '\'']).parse().ok()
    };
    ["etc/kubeadm.yml.tmpl", "etc/kubeadm.yml"].into_iter().find_map(stated).ok_or_else(|| {
        Diagnostic::warning("its version of Kubernetes cannot be told here, and is not checked")
            .help("give it a label such as version=v1.34.3")
    })
}
