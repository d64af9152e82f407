//! Finds the charts, the programs and the container images among a cluster image's files.

use std::io::{self, Read};

use caulk_base::{Diagnostic, Limits, RelPath, Source};
use caulk_image::{Digest, Hasher, Reference};
use caulk_oci::files::{NodeKind, Overlay, read_layer_with_paths};
use caulk_oci::tar_stream::{self, Member, MemberKind};
use caulk_oci::{Blobs, Compression, Image};

const ARCHIVES: [&str; 4] = [".tgz", ".tar.gz", ".tar.zst", ".tar"];
/// How many packed charts may lie within each other.
const MOST_DEPTH: usize = 4;
/// The folder in which sealos' and sealer's images keep their container images.
const REPOSITORIES: &str = "registry/docker/registry/v2/repositories/";
/// No `Chart.yaml` and no link of a registry is longer.
const MOST_TEXT_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Found {
    /// Within an archive, it goes on from the archive's path.
    pub(super) path: String,
    pub(super) item: Item,
}

#[derive(Clone)]
pub(super) enum Item {
    Chart {
        name: String,
        version: Option<String>,
    },
    /// An ELF file, or a script that starts with `#!`.
    Program {
        digest: Digest,
    },
    Container {
        name: Reference,
        digest: Digest,
    },
}

/// What is in the image once its layers lie over each other.
pub(super) fn search(blobs: &Blobs, image: &Image) -> Result<Vec<Found>, Diagnostic> {
    let limits = blobs.limits();
    let mut files = Overlay::default();
    for layer in &image.document.layers {
        let (_, tar) =
            Compression::decode(blobs.open(&layer.digest)?).map_err(Diagnostic::from_io)?;
        files.apply(read_layer_with_paths(tar, limits.nodes, |path, _, _, content| {
            let mut found = Vec::new();
            look_at(path.as_str(), content, 0, limits, &mut found).map_err(Diagnostic::from_io)?;
            // A hard link gives the same content another path.
            found.iter_mut().for_each(|it| _ = it.path.drain(..path.as_str().len()));
            Ok(found)
        })?)?;
    }
    let mut all = Vec::new();
    for (path, node) in files.under(&RelPath::root()) {
        if let NodeKind::File(found) = &node.kind {
            let placed = |it: &Found| Found { path: format!("{path}{}", it.path), ..it.clone() };
            all.extend(found.iter().map(placed));
        }
    }
    Ok(all)
}

fn look_at(
    path: &str,
    content: &mut dyn Read,
    depth: usize,
    limits: &Limits,
    found: &mut Vec<Found>,
) -> io::Result<()> {
    // Below the first level only charts are opened. The layers of a saved container image are not.
    let archives = if depth == 0 { &ARCHIVES[..] } else { &ARCHIVES[..1] };
    let item = if depth < MOST_DEPTH && archives.iter().any(|ending| path.ends_with(ending)) {
        // A file may be no archive despite its name. If it is its layer that cannot be read, the
        // reader of that layer fails too.
        _ = look_into(path, content, depth, limits, found);
        None
    } else if path.rsplit('/').next() == Some("Chart.yaml") {
        Some(chart(path, &text(content)?, limits))
    } else if let Some(name) = tag_of_link(path) {
        let digest = String::from_utf8_lossy(&text(content)?).trim().parse().ok();
        digest.map(|digest| Item::Container { name, digest })
    } else {
        program(content)?
    };
    found.extend(item.map(|item| Found { path: path.to_owned(), item }));
    Ok(())
}

fn look_into(
    archive: &str,
    content: &mut dyn Read,
    depth: usize,
    limits: &Limits,
    found: &mut Vec<Found>,
) -> Result<bool, Diagnostic> {
    let (_, tar) = Compression::decode(content).map_err(Diagnostic::from_io)?;
    tar_stream::read(tar, |Member { path, kind, .. }| {
        let MemberKind::File { content, .. } = kind else { return Ok(()) };
        look_at(&format!("{archive}/{path}"), content, depth + 1, limits, found)
            .map_err(Diagnostic::from_io)
    })
}

fn text(content: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    content.take(MOST_TEXT_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// A chart whose description cannot be read is named after its folder.
fn chart(path: &str, description: &[u8], limits: &Limits) -> Item {
    let documents = Source::decode(path, description)
        .ok()
        .and_then(|it| caulk_yaml::parse_allowing_repeats(&it, limits, &mut Vec::new()).ok());
    let field = |name: &str| Some(documents.as_ref()?.first()?.get(name)?.text()?.to_owned());
    let folder = || path.rsplit('/').nth(1).unwrap_or(path).to_owned();
    Item::Chart { name: field("name").unwrap_or_else(folder), version: field("version") }
}

fn tag_of_link(path: &str) -> Option<Reference> {
    let tag = path.strip_prefix(REPOSITORIES)?.strip_suffix("/current/link")?;
    tag.replace("/_manifests/tags/", ":").parse().ok()
}

fn program(content: &mut dyn Read) -> io::Result<Option<Item>> {
    let mut start = Vec::new();
    content.take(4).read_to_end(&mut start)?;
    if start != b"\x7fELF" && !start.starts_with(b"#!") {
        return Ok(None);
    }
    let mut hasher = Hasher::default();
    io::copy(&mut start.as_slice().chain(content), &mut hasher)?;
    Ok(Some(Item::Program { digest: hasher.finish() }))
}
