//! What a site has, as a file that may leave it: names, digests, versions and platforms. It holds no
//! address, no env and no secret. Fields may be added; none may change its meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::Store;
use caulk_spec::Record;
use serde::{Deserialize, Serialize};

use super::{damaged_or_missing, digest_of};

const KIND: &str = "Inventory";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    kind: String,
    version: u32,
    /// The version of caulk that wrote it.
    pub(super) made_by: String,
    /// The platform of the operator's machine.
    pub(super) platform: Platform,
    pub(super) clusters: BTreeMap<String, Cluster>,
    /// The named images of the store.
    images: BTreeMap<Reference, Digest>,
    /// The running caulk, and those for other platforms that bundles have brought.
    pub(super) binaries: BTreeMap<Platform, Digest>,
    pub(super) blobs: BTreeSet<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cluster {
    /// The platforms of its hosts. It is empty where they are not known.
    pub(super) platforms: BTreeSet<Platform>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) kubernetes: Option<Kubernetes>,
    images: BTreeMap<Reference, Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kubernetes {
    /// The versions of its nodes. There are two while an upgrade is unfinished.
    pub(super) versions: BTreeSet<String>,
    /// Whether a Clusterfile gave the rootfs, so that a later one without it would remove it.
    pub(super) rootfs_from_clusterfile: bool,
}

impl Inventory {
    /// Takes stock of `store`, where `caulk` is the running binary. It reads every blob, and lists
    /// only the intact ones, so that the next update replaces the others. A warning names those.
    pub fn take<'a>(
        store: &Store,
        records: impl IntoIterator<Item = &'a Record>,
        caulk: &Path,
    ) -> Result<(Self, Option<Diagnostic>), Diagnostic> {
        let records: Vec<&Record> = records.into_iter().collect();
        let mut blobs = store.kept(records.iter().flat_map(|record| record.digests()))?;
        let lost: Vec<Digest> =
            damaged_or_missing(store.blobs(), &blobs).into_iter().cloned().collect();
        lost.iter().for_each(|digest| _ = blobs.remove(digest));
        let warning = lost.first().map(|first| {
            let count = lost.len();
            Diagnostic::warning(format!(
                "the store has damaged or missing blobs: {count}, such as {first}"
            ))
            .help("an update from this inventory brings those that its images need")
        });

        let others = store.binary_platforms().into_iter();
        let mut files: BTreeMap<_, _> =
            others.filter_map(|it| store.binary(&it).map(|file| (it, file))).collect();
        files.insert(Platform::native(), caulk.to_owned());
        let binaries = files.into_iter().map(|(platform, file)| Ok((platform, digest_of(&file)?)));
        let inventory = Self {
            kind: KIND.to_owned(),
            version: VERSION,
            made_by: env!("CARGO_PKG_VERSION").to_owned(),
            platform: Platform::native(),
            clusters: records.iter().map(|it| (it.name.to_string(), Cluster::of(it))).collect(),
            images: store.named()?.into_iter().map(|(name, image)| (name, image.digest)).collect(),
            binaries: binaries.collect::<Result<_, _>>().map_err(Diagnostic::from_io)?,
            blobs,
        };
        Ok((inventory, warning))
    }

    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Head {
            kind: Option<String>,
            version: Option<u32>,
        }
        let help =
            "give the file that `caulk inventory -o FILE` wrote on site, or an earlier bundle";
        let malformed = |error| {
            Diagnostic::error(format!("it is no inventory, or is damaged: {error}")).help(help)
        };
        let Head { kind, version } = serde_json::from_str(text).map_err(malformed)?;
        match version.filter(|_| kind.as_deref() == Some(KIND)) {
            Some(VERSION) => serde_json::from_str(text).map_err(malformed),
            Some(version) => Err(Diagnostic::error(format!("its format has version {version}"))
                .help(format!("this caulk reads version {VERSION}; use one as new as the site's"))),
            None => Err(Diagnostic::error("it is no inventory").help(help)),
        }
    }

    /// Counts what it holds, in words for the operator.
    pub fn summary(&self) -> String {
        let (clusters, images, blobs) = (self.clusters.len(), self.images.len(), self.blobs.len());
        format!("with clusters: {clusters}, images: {images}, blobs: {blobs}")
    }

    /// A digest of what it says, however the file was saved on its way.
    pub(super) fn digest(&self) -> Digest {
        Digest::of(&serde_json::to_vec(self).unwrap_or_default())
    }
}

impl Cluster {
    fn of(record: &Record) -> Self {
        // The machine that holds a kubeconfig says nothing of the nodes that it leads to.
        let is_by_kubeconfig =
            record.is_local() && record.kubernetes.is_none() && !record.api_servers.is_empty();
        let hosts = record.hosts.values().filter(|host| !host.leaving && !is_by_kubeconfig);
        let images = record.images.values();
        Self {
            platforms: hosts.filter_map(|host| host.platform.clone()).collect(),
            kubernetes: Kubernetes::of(record),
            images: images.map(|image| (image.name.clone(), image.digest.clone())).collect(),
        }
    }
}

impl Kubernetes {
    fn of(record: &Record) -> Option<Self> {
        let state = record.kubernetes.as_ref()?;
        let mut versions: BTreeSet<String> =
            record.members().filter_map(|(_, node)| node.version.clone()).collect();
        if versions.is_empty() {
            versions.insert(state.version.clone());
        }
        let is_rootfs = |id: &str| record.images.get(id).is_some_and(|image| image.is_rootfs);
        let rootfs_from_clusterfile = record.last_file.image.iter().any(|it| is_rootfs(it.id()));
        Some(Self { versions, rootfs_from_clusterfile })
    }
}
