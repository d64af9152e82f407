//! Updates: bundles that leave out what their site has already.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, Platform};
use caulk_oci::{Blobs, Store};

use super::table::{File, Image, Omitted};
use super::{Inventory, Table, damaged_or_missing, digest_of};

/// How many missing blobs a refusal names.
const MOST_NAMED: usize = 10;

/// What tells what the site has.
#[derive(Clone)]
pub enum Since {
    /// The digest and the table of a bundle that the site has applied.
    Bundle(Digest, Table),
    Inventory(Inventory),
}

impl Since {
    /// The platforms of the hosts of the site's `cluster`. It is empty where they are not known.
    pub fn host_platforms(&self, cluster: &str) -> Vec<Platform> {
        let cluster = self.inventory().and_then(|it| it.clusters.get(cluster));
        cluster.into_iter().flat_map(|it| it.platforms.iter().cloned()).collect()
    }

    /// The platform of the machine that will apply the update.
    pub fn operator_platform(&self) -> Option<Platform> {
        self.inventory().map(|it| it.platform.clone())
    }

    pub(super) fn inventory(&self) -> Option<&Inventory> {
        match self {
            Self::Bundle(..) => None,
            Self::Inventory(inventory) => Some(inventory),
        }
    }

    pub(super) fn digest(&self) -> Digest {
        match self {
            Self::Bundle(digest, _) => digest.clone(),
            Self::Inventory(inventory) => inventory.digest(),
        }
    }

    pub(super) fn blobs(&self) -> BTreeSet<&Digest> {
        match self {
            Self::Bundle(_, table) => table.blobs().collect(),
            Self::Inventory(inventory) => inventory.blobs.iter().collect(),
        }
    }

    /// Only an inventory can tell, since a site need not have kept the caulk of a bundle.
    pub(super) fn has_binary(&self, file: &File) -> bool {
        let site = self.inventory().zip(file.binary_platform());
        site.is_some_and(|(site, platform)| site.binaries.get(&platform) == Some(&file.digest))
    }
}

impl Image {
    /// Notes which of its blobs, and of its container images', are among `omitted`.
    pub(super) fn mark_omitted(
        &mut self,
        omitted: &BTreeMap<Digest, u64>,
        blobs: &Blobs,
    ) -> Result<(), Diagnostic> {
        let of = |digest: &Digest| {
            let mut closure = blobs.closure(digest)?;
            closure.retain(|blob| omitted.contains_key(&blob.digest));
            let size = closure.iter().map(|blob| blob.size).sum();
            Ok::<_, Diagnostic>(Omitted {
                size,
                blobs: closure.into_iter().map(|it| it.digest).collect(),
            })
        };
        self.omitted = of(&self.digest)?;
        for container in &mut self.containers {
            container.omitted = of(&container.digest)?;
            self.omitted.blobs.retain(|blob| !container.omitted.blobs.contains(blob));
        }
        Ok(())
    }
}

impl Inventory {
    /// Finds what would keep the site from applying the bundle of `table`.
    pub(super) fn check(&self, table: &Table) -> Diagnostics {
        let mut problems = Diagnostics::default();
        if numbers(&self.made_by) > numbers(&table.made_by) {
            let (site, own) = (&self.made_by, &table.made_by);
            problems.push(
                Diagnostic::warning(format!("the site has caulk {site}, and this is only {own}"))
                    .help("the site must apply the update with its own caulk, since an older one may not read its records"),
            );
        }
        let name = &table.cluster;
        let Some(cluster) = self.clusters.get(name) else {
            let others: Vec<&str> = self.clusters.keys().map(String::as_str).collect();
            problems.extend((!others.is_empty()).then(|| {
                Diagnostic::warning(format!(
                    "the site has no cluster {name}, so this would make a new one"
                ))
                .help(format!(
                    "to update one, give the Clusterfile its name: {}",
                    others.join(", ")
                ))
            }));
            return problems;
        };
        for platform in cluster.platforms.iter().filter(|it| !table.platforms.contains(it)) {
            problems.push(
                Diagnostic::error(format!(
                    "the site has hosts of {platform}, and the bundle is not for that"
                ))
                .help("add it to --platform, or leave that flag out"),
            );
        }
        problems
    }
}

/// The numbers of a version such as `1.2.3-rc.1`.
fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}

impl Table {
    /// Fails unless `store` has an intact copy of all that this bundle leaves out and needs. The
    /// running caulk stands for the one of its own platform.
    pub fn require_omitted(&self, store: &Store) -> Result<(), Diagnostic> {
        let blobs = damaged_or_missing(store.blobs(), &self.omitted);
        let named = blobs.iter().take(MOST_NAMED).map(|blob| match self.image_that_omits(blob) {
            Some(image) => format!("the blob {blob} of {image}"),
            None => format!("the blob {blob}"),
        });
        let mut lacking: Vec<String> = named.collect();
        lacking.extend(
            (blobs.len() > MOST_NAMED).then(|| format!("{} more blobs", blobs.len() - MOST_NAMED)),
        );
        for file in &self.omitted_files {
            let Some(platform) = file.binary_platform().filter(|it| *it != Platform::native())
            else {
                continue;
            };
            if store.binary(&platform).and_then(|it| digest_of(&it).ok()).as_ref()
                != Some(&file.digest)
            {
                lacking.push(format!("the caulk for {platform}"));
            }
        }
        if lacking.is_empty() {
            return Ok(());
        }
        let help = match self.since.as_ref().filter(|_| !self.since_inventory) {
            Some(earlier) => {
                format!("first `caulk load` the earlier bundle, {}, or have", earlier.short())
            }
            None => "have".to_owned(),
        };
        Err(Diagnostic::error(format!(
            "it was made with --since, and the store lacks an intact copy of {}",
            lacking.join(", ")
        ))
        .help(format!("{help} an update made from a new `caulk inventory` of this machine")))
    }

    fn image_that_omits(&self, blob: &Digest) -> Option<String> {
        self.images.iter().find_map(|image| {
            let container = image.containers.iter().find(|it| it.omitted.blobs.contains(blob));
            let own = || image.omitted.blobs.contains(blob).then(|| image.name.to_string());
            container.map(|it| it.name.clone()).or_else(own)
        })
    }
}
