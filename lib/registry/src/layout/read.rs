//! Reads a registry's folder, on the disk or inside an image.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::RelPath;
use caulk_image::{Digest, FileKind};
use caulk_oci::{Tree, Verified};

use super::{REVISIONS, TAGS, TOP, TOP_IN_IMAGE, blob_path};

type Content = Box<dyn Read>;

const LONGEST_LINK: u64 = 128;

#[derive(Clone)]
pub(crate) enum Distribution {
    /// The path ends in `v2`.
    Disk(PathBuf),
    Image(Arc<Tree>),
}

/// The images of one repository.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) tags: BTreeMap<String, Digest>,
    /// The digests of all its manifests, tagged or not.
    pub(crate) revisions: BTreeSet<Digest>,
}

impl Distribution {
    pub(crate) fn in_folder(folder: &Path) -> Option<Self> {
        [TOP, TOP_IN_IMAGE]
            .iter()
            .map(|top| folder.join(top))
            .find(|top| top.is_dir())
            .map(Self::Disk)
    }

    pub(crate) fn in_image(tree: Tree) -> Option<Self> {
        let has_top = tree.entries().iter().any(|entry| entry.path.as_str() == TOP_IN_IMAGE);
        has_top.then(|| Self::Image(Arc::new(tree)))
    }

    /// Lists each `REPOSITORY:TAG`. Like docker's registry, it skips malformed entries.
    pub(crate) fn names(&self) -> Vec<(String, Digest)> {
        let name = |path: &String| {
            let tagged = path.strip_prefix("repositories/")?.strip_suffix("/current/link")?;
            let (repository, tag) = tagged.split_once(TAGS)?;
            let link = io::read_to_string(self.read(path, 0).ok()?.take(LONGEST_LINK)).ok()?;
            Some((format!("{repository}:{tag}"), link.trim().parse().ok()?))
        };
        self.paths(names_no_tag).iter().filter_map(name).collect()
    }

    pub(crate) fn repositories(&self) -> BTreeMap<String, Contents> {
        let mut repositories = BTreeMap::<String, Contents>::new();
        for (name, digest) in self.names() {
            let (repository, tag) = name.rsplit_once(':').unwrap_or_default();
            let contents = repositories.entry(repository.to_owned()).or_default();
            contents.revisions.insert(digest.clone());
            contents.tags.insert(tag.to_owned(), digest);
        }
        let revision = |path: &String| {
            let linked = path.strip_prefix("repositories/")?.strip_suffix("/link")?;
            let (repository, hex) = linked.split_once(REVISIONS)?;
            Some((repository.to_owned(), Digest::from_hex(hex)?))
        };
        for (repository, digest) in self.paths(|_| false).iter().filter_map(revision) {
            // Garbage collection deletes blobs and leaves their links behind.
            if self.size(&digest).is_some() {
                repositories.entry(repository).or_default().revisions.insert(digest);
            }
        }
        repositories
    }

    pub(crate) fn size(&self, blob: &Digest) -> Option<u64> {
        match self {
            Self::Disk(top) => Some(inside(top, &blob_path(blob)).ok()?.metadata().ok()?.len()),
            Self::Image(tree) => {
                let path = in_image(&blob_path(blob)).ok()?;
                let entries = tree.entries();
                match entries[entries.binary_search_by(|entry| entry.path.cmp(&path)).ok()?].kind {
                    FileKind::File { size, .. } => Some(size),
                    _ => None,
                }
            }
        }
    }

    /// Opens a blob at `offset`. It is checked against its digest only when read from the start.
    pub(crate) fn open(&self, blob: &Digest, size: u64, offset: u64) -> io::Result<Content> {
        let content = self.read(&blob_path(blob), offset)?;
        Ok(if offset == 0 { Box::new(Verified::new(content, blob.clone(), size)) } else { content })
    }

    fn read(&self, path: &str, offset: u64) -> io::Result<Content> {
        match self {
            Self::Disk(top) => {
                let mut file = fs_err::File::open(inside(top, path)?)?;
                file.seek(SeekFrom::Start(offset))?;
                Ok(Box::new(file))
            }
            Self::Image(tree) => Ok(Box::new(tree.open_unverified(&in_image(path)?, offset)?)),
        }
    }

    /// The repositories' files, relative to the top. Folders that are `needless` may be left out.
    fn paths(&self, needless: fn(&str) -> bool) -> Vec<String> {
        match self {
            Self::Disk(top) => files_under(top, needless),
            Self::Image(tree) => {
                let paths = tree.entries().iter().map(|entry| entry.path.as_str());
                let below =
                    paths.filter_map(|path| path.strip_prefix(TOP_IN_IMAGE)?.strip_prefix('/'));
                below.map(str::to_owned).collect()
            }
        }
    }
}

/// Whether a folder holds only revisions or the history of a tag, and so no current tag.
fn names_no_tag(folder: &str) -> bool {
    let below_tags = folder.split_once(TAGS).map(|(_, below)| below);
    folder.ends_with("/_manifests/revisions") || below_tags.is_some_and(|it| it.ends_with("/index"))
}

fn in_image(path: &str) -> io::Result<RelPath> {
    format!("{TOP_IN_IMAGE}/{path}").parse().map_err(io::Error::other)
}

/// The real path of a regular file, unless a link leads out of `top`.
fn inside(top: &Path, path: &str) -> io::Result<PathBuf> {
    let real = top.join(path).canonicalize()?;
    let is_inside = real.starts_with(top.canonicalize()?) && real.is_file();
    if is_inside { Ok(real) } else { Err(io::ErrorKind::NotFound.into()) }
}

fn files_under(top: &Path, needless: fn(&str) -> bool) -> Vec<String> {
    let mut files = Vec::new();
    let mut folders = vec!["repositories".to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(top.join(&folder)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            match entry.file_type() {
                _ if name == "_layers" || name == "_uploads" => {}
                Ok(kind) if kind.is_dir() => {
                    folders.extend(Some(format!("{folder}/{name}")).filter(|it| !needless(it)));
                }
                _ => files.push(format!("{folder}/{name}")),
            }
        }
    }
    files
}
