//! Decides what a bundle holds. Whatever is missing fails here, and not on site.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::archive::check_layers;
use caulk_oci::{Blobs, Document, Store};
use caulk_spec::{Cluster, Concealed};

use super::clusterfile::{self, Inputs};
use super::table::{self, CLUSTERFILE, Container, INPUT_FOLDER, Image, Input, Omitted, Table};
use super::write::Draft;
use super::{Binary, Since, route};
use crate::credentials::{Findings, Search};
use crate::{Forbidden, Remote};

#[derive(Clone)]
pub struct CreateOptions {
    pub cluster: Cluster,
    /// The strings of its Spec that contain secrets.
    pub concealed: Concealed,
    /// The age public keys for which the secrets are encrypted.
    pub recipients: Vec<String>,
    /// Every image must be available for each of these platforms.
    pub platforms: Vec<Platform>,
    /// Whether images keep the further platforms that they have.
    pub keeps_other_platforms: bool,
    pub binaries: Vec<Binary>,
    /// What the site has, and the bundle therefore leaves out.
    pub since: Option<Since>,
    pub forbidden: Forbidden,
}

/// Pulls and downloads whatever is missing. Returns the bundle with any notes, or every problem.
pub fn assemble<'a>(
    store: &'a Store,
    remote: Remote<'_>,
    mut options: CreateOptions,
) -> Result<(Draft<'a>, Diagnostics), Diagnostics> {
    let mut problems = Diagnostics::default();
    let mut inputs = Inputs::download(&mut options.cluster.spec, remote, &mut problems);
    problems.extend(clusterfile::remove_credentials(&mut options.cluster.spec));
    let search = Search::new(&options.forbidden)?;
    let mut findings = Findings::default();
    search.keys_in(&options.cluster.spec, &mut findings)?;
    inputs.0.iter().for_each(|(url, bytes)| search.text(bytes, url, &mut findings));

    let entries = &options.cluster.spec.image;
    let names = || entries.iter().flat_map(|entry| [&entry.name].into_iter().chain(&entry.via));
    let mut digests = BTreeMap::new();
    for name in names() {
        let digest = remote.obtain(store, &name.value.clone().into(), &options.platforms);
        let digest = problems.keep(digest.map_err(|error| error.at(name.span.as_ref())));
        digests.extend(digest.map(|digest| (name.value.clone(), digest)));
    }
    let passed = route::check(&options, &digests, store, &mut problems);
    let mut images = BTreeMap::new();
    let mut blobs = BTreeMap::new();
    for name in names().filter(|name| !passed.contains(name)) {
        let Some(digest) = digests.get(&name.value).cloned() else { continue };
        let image = describe(store.blobs(), name, digest, &options, &mut blobs);
        let image = image.map_err(|error| error.context(name));
        let image = problems.keep(image.map_err(|error| error.at(name.span.as_ref())));
        images.extend(image.map(|image| (image.name.clone(), image)));
    }
    if !options.concealed.is_empty() {
        options.cluster.spec = options.concealed.conceal_in(options.cluster.spec)?;
        let added = inputs.add_secrets(options.concealed, &options.recipients);
        problems.push(added.unwrap_or_else(|error| error));
    }
    let since = options.since.as_ref();
    let inventory = since.and_then(Since::inventory);
    let on_site = since.map(Since::blobs).unwrap_or_default();
    let omitted = blobs.extract_if(.., |digest, _| on_site.contains(digest)).collect();
    images.values_mut().try_for_each(|image| image.mark_omitted(&omitted, store.blobs()))?;
    search.spec(&options.cluster.spec, &mut findings)?;
    for image in images.values() {
        findings.extend(credentials_in(image, &blobs, store.blobs(), &search)?);
    }
    problems.extend(findings.into_diagnostics("bundle"));
    let has_all_images = options.cluster.spec.image.iter().all(|it| images.contains_key(&it.name));
    let table = Table {
        version: table::VERSION,
        made_by: env!("CARGO_PKG_VERSION").to_owned(),
        cluster: options.cluster.name().to_string(),
        platforms: options.platforms.clone(),
        signer: None,
        since: since.map(Since::digest),
        since_inventory: inventory.is_some(),
        images: images.into_values().collect(),
        inputs: inputs.0.iter().map(input).collect(),
        files: Vec::new(),
        omitted: omitted.into_keys().collect(),
        omitted_files: Vec::new(),
    };
    if let Some(inventory) = inventory.filter(|_| has_all_images) {
        problems.extend(inventory.check(&table));
    }

    let mut draft = Draft::new(table, store.blobs());
    draft.add_bytes(CLUSTERFILE, options.cluster.to_yaml()?.into_bytes());
    for bytes in inputs.0.into_values().collect::<BTreeSet<_>>() {
        draft.add_bytes(&format!("{INPUT_FOLDER}{}", Digest::of(&bytes).hex()), bytes);
    }
    options
        .binaries
        .into_iter()
        .for_each(|binary| _ = problems.keep(draft.add_binary(binary, since)));
    draft.add_layout(blobs)?;
    Ok((draft, problems.into_result()?))
}

/// Searches for credentials in those of an image's blobs that are `packed`.
fn credentials_in(
    image: &Image,
    packed: &BTreeMap<Digest, u64>,
    blobs: &Blobs,
    search: &Search<'_>,
) -> Result<Findings, Diagnostic> {
    let mut findings = Findings::default();
    let of = format!(" of {}", image.name);
    for own in blobs.images(&image.digest)?.iter().filter(|it| packed.contains_key(&it.manifest)) {
        findings.extend(search.image(blobs, own, |layer| packed.contains_key(layer), &of)?);
    }
    for Container { name, digest, .. } in &image.containers {
        let all = sizes(blobs, digest)?;
        let wanted = all.keys().filter(|blob| packed.contains_key(blob)).collect();
        findings.extend(search.blobs(blobs, wanted, &format!(" of {name}"))?);
    }
    Ok(findings)
}

fn input((url, bytes): (&String, &Vec<u8>)) -> Input {
    Input { url: url.clone(), digest: Digest::of(bytes), size: bytes.len() as u64 }
}

/// Checks the image's layers and container images, and adds the sizes of its blobs to `needed`.
fn describe(
    blobs: &Blobs,
    name: &Reference,
    digest: Digest,
    options: &CreateOptions,
    needed: &mut BTreeMap<Digest, u64>,
) -> Result<Image, Diagnostic> {
    let mut own = platform_blobs(blobs, &digest, options)?;
    check_layers(blobs, &digest)?;
    let mut containers = Vec::new();
    for container in blobs.container_images(&digest)? {
        for platform in &options.platforms {
            blobs.require_platform(&container.digest, platform).map_err(|error| {
                let help = format!("build {name} with {platform} among its --platform");
                error.context(format!("its container image {}", container.name)).help(help)
            })?;
        }
        let closure = container.closure(blobs)?.into_iter();
        let sizes: BTreeMap<_, _> = closure.map(|blob| (blob.digest, blob.size)).collect();
        containers.push(Container {
            name: container.name,
            digest: container.digest,
            size: sizes.values().sum(),
            omitted: Omitted::default(),
        });
        own.extend(sizes);
    }
    let size = own.values().sum();
    needed.extend(own);
    Ok(Image { name: name.clone(), digest, size, containers, omitted: Omitted::default() })
}

/// The sizes of the blobs that the chosen platforms need. The index itself is unchanged, so the
/// image keeps its digest.
fn platform_blobs(
    blobs: &Blobs,
    digest: &Digest,
    options: &CreateOptions,
) -> Result<BTreeMap<Digest, u64>, Diagnostic> {
    let (top, Document::Index(index)) = blobs.document(digest)? else {
        return sizes(blobs, digest);
    };
    let mut chosen = BTreeMap::from([(top.digest, top.size)]);
    for platform in &options.platforms {
        let manifest = blobs.image(digest, platform)?.manifest;
        if options.keeps_other_platforms
            || index.manifests.iter().all(|entry| entry.digest != manifest)
        {
            return sizes(blobs, digest);
        }
        chosen.extend(sizes(blobs, &manifest)?);
    }
    Ok(chosen)
}

fn sizes(blobs: &Blobs, digest: &Digest) -> Result<BTreeMap<Digest, u64>, Diagnostic> {
    Ok(blobs.closure(digest)?.into_iter().map(|blob| (blob.digest, blob.size)).collect())
}
