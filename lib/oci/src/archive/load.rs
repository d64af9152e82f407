//! Reads an archive of either kind in one pass, so that it can come from a pipe.

use std::collections::BTreeSet;
use std::io::Read;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};

use super::check::check_diff_ids;
use super::docker::{self, DockerImage};
use super::members::Members;
use super::{CONTAINERD_NAME, check_on_arrival};
use crate::store::NAME_ANNOTATION;
use crate::{Blobs, Descriptor, Index, Transaction};

/// An image in an archive. One with several names is listed for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loaded {
    pub digest: Digest,
    pub name: Option<Reference>,
    /// What the archive has instead of a name, if anything.
    pub tag: Option<String>,
}

/// Stages and checks every image in `archive`. The caller names them and commits.
pub fn stage(transaction: &Transaction, archive: impl Read) -> Result<Vec<Loaded>, Diagnostic> {
    stage_and_check(transaction, archive, check_on_arrival)
}

/// Like [`stage`], for images that only a container runtime will unpack, so any path may be in them.
pub fn stage_containers(
    transaction: &Transaction,
    archive: impl Read,
) -> Result<Vec<Loaded>, Diagnostic> {
    stage_and_check(transaction, archive, check_diff_ids)
}

fn stage_and_check(
    transaction: &Transaction,
    archive: impl Read,
    check: fn(&Blobs, &Digest) -> Result<(), Diagnostic>,
) -> Result<Vec<Loaded>, Diagnostic> {
    let members = Members::stage(transaction, archive)?;
    let blobs = transaction.blobs();
    let images = match (members.find("index.json")?, members.find(docker::FILE)?) {
        (Some(index), _) => {
            let index: Index = blobs.json("index.json", &index.digest)?;
            index.manifests.into_iter().map(oci_image).collect::<Result<_, _>>()?
        }
        (None, Some(contents)) => {
            let contents: Vec<DockerImage> = blobs.json(docker::FILE, &contents.digest)?;
            docker_images(transaction, &members, &contents)?
        }
        (None, None) => {
            return Err(Diagnostic::error("it has neither index.json nor manifest.json")
                .help("make the archive with `caulk save`, `docker save` or `skopeo copy`"));
        }
    };
    if images.is_empty() {
        return Err(Diagnostic::error("it holds no image"));
    }
    for digest in images.iter().map(|image| &image.digest).collect::<BTreeSet<_>>() {
        blobs.closure(digest)?;
        check(blobs, digest)?;
    }
    Ok(images)
}

fn oci_image(Descriptor { digest, mut annotations, .. }: Descriptor) -> Result<Loaded, Diagnostic> {
    match annotations.remove(CONTAINERD_NAME).or_else(|| annotations.remove(NAME_ANNOTATION)) {
        Some(name) if name.contains([':', '/']) => {
            Ok(Loaded { digest, name: Some(name.parse()?), tag: None })
        }
        tag => Ok(Loaded { digest, name: None, tag }),
    }
}

fn docker_images(
    transaction: &Transaction,
    members: &Members,
    contents: &[DockerImage],
) -> Result<Vec<Loaded>, Diagnostic> {
    let mut images = Vec::new();
    for image in contents {
        let unnamed = Loaded { digest: image.stage(transaction, members)?, name: None, tag: None };
        let names = image.repo_tags.as_deref().unwrap_or_default();
        for name in names {
            images.push(Loaded { name: Some(name.parse()?), ..unnamed.clone() });
        }
        images.extend(names.is_empty().then_some(unnamed));
    }
    Ok(images)
}
