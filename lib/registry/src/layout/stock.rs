//! A cluster image's container images, as the files that a registry keeps them in.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, FileEntry, FileKind, Reference};
use caulk_oci::{Blobs, Tree};

use super::{REVISIONS, TAGS, TOP, TOP_IN_IMAGE, blob_path};

/// The files of a registry's folder. Nothing is copied: each is read from the store when it is
/// opened.
pub struct Stock {
    files: BTreeMap<RelPath, File>,
    blobs: Blobs,
    tree: Arc<Tree>,
}

struct File {
    size: u64,
    digest: Digest,
    source: Source,
}

enum Source {
    Blob,
    Link(String),
    Image(RelPath),
}

impl Stock {
    /// Lists the container images attached to `image`, and those in the `registry/` folder of its
    /// `tree`. An attached image wins where both have a name.
    ///
    /// With `keeps_origin`, an attached image's repository starts with the name of its registry.
    pub fn of(
        blobs: &Blobs,
        image: &Digest,
        tree: Arc<Tree>,
        keeps_origin: bool,
    ) -> Result<Self, Diagnostic> {
        let mut stock = Self { files: BTreeMap::new(), blobs: blobs.clone(), tree };
        stock.add_folder()?;
        let mut tagged = BTreeMap::new();
        for container in blobs.container_images(image)? {
            let name: Reference = container.name.parse()?;
            let repository = repository(&name, keeps_origin);
            if let Some(tag) = name.tag()
                && let Some(other) = tagged.insert(format!("{repository}:{tag}"), container.clone())
                && other.digest != container.digest
                && name.digest().is_none()
                && !other.name.contains('@')
            {
                return Err(Diagnostic::error(format!(
                    "{} and {name} would both be {repository}:{tag} in the registry",
                    other.name
                ))
                .help("give one of them another tag, and build the image again"));
            }
            for (name, digest) in container.served_names()? {
                stock
                    .add_image(&repository, &name, &digest)
                    .map_err(|error| error.context(&name))?;
            }
        }
        Ok(stock)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Paths start with `docker/registry/v2`. In this order they can be written under a running
    /// registry: parents come first, and a tag after all that it needs.
    pub fn entries(&self) -> Vec<FileEntry> {
        let mut files: Vec<_> = self.files.iter().collect();
        // Blobs sort before repositories.
        files.sort_by_key(|(path, _)| path.as_str().contains(TAGS));
        let mut entries = Vec::new();
        let mut folders = BTreeSet::new();
        for (path, File { size, digest, .. }) in files {
            let parents = std::iter::successors(path.parent(), RelPath::parent);
            let new: Vec<_> =
                parents.take_while(|it| !it.is_root() && folders.insert(it.clone())).collect();
            let folder = |path| FileEntry { path, mode: 0o755, kind: FileKind::Folder };
            entries.extend(new.into_iter().rev().map(folder));
            let kind = FileKind::File { size: *size, digest: digest.clone() };
            entries.push(FileEntry { path: path.clone(), mode: 0o644, kind });
        }
        entries
    }

    /// The content is checked against its digest.
    pub fn open(&self, path: &RelPath) -> io::Result<Box<dyn Read + Send + '_>> {
        let file = self.files.get(path).ok_or(io::ErrorKind::NotFound)?;
        match &file.source {
            Source::Blob => Ok(Box::new(self.blobs.open(&file.digest).map_err(io::Error::other)?)),
            Source::Link(text) => Ok(Box::new(text.as_bytes())),
            Source::Image(path) => self.tree.open(path),
        }
    }

    fn add_folder(&mut self) -> Result<(), Diagnostic> {
        let top = TOP_IN_IMAGE.parse()?;
        for FileEntry { path, kind, .. } in Arc::clone(&self.tree).entries() {
            let Some(below) = path.strip_prefix(&top) else { continue };
            match kind.clone() {
                _ if below.as_str().contains("/_uploads/") => {}
                FileKind::Folder => {}
                FileKind::File { size, digest } => {
                    self.add(
                        below.as_str(),
                        File { size, digest, source: Source::Image(path.clone()) },
                    )?;
                }
                FileKind::Link { .. } => {
                    return Err(Diagnostic::error(format!("the image's `{path}` is a link"))
                        .help("a registry's folder holds only files; build the image again"));
                }
            }
        }
        Ok(())
    }

    fn add_image(
        &mut self,
        repository: &str,
        name: &Reference,
        image: &Digest,
    ) -> Result<(), Diagnostic> {
        let folder = format!("repositories/{repository}");
        let documents = self.blobs.documents(image)?;
        for blob in self.blobs.closure(image)? {
            let digest = blob.digest;
            let size = blob.size;
            let list = if documents.contains(&digest) { REVISIONS } else { "/_layers/sha256/" };
            self.link(&format!("{folder}{list}{}", digest.hex()), &digest)?;
            self.add(&blob_path(&digest), File { size, digest, source: Source::Blob })?;
        }
        if let Some(tag) = name.tag() {
            let current = format!("{folder}{TAGS}{tag}/current");
            self.link(&format!("{folder}{TAGS}{tag}/index/sha256/{}", image.hex()), image)?;
            // In a name that also has a digest, the tag is only informative. An image named by that
            // tag alone wins.
            if name.digest().is_none()
                || !self.files.contains_key(&in_top(&format!("{current}/link"))?)
            {
                self.link(&current, image)?;
            }
        }
        Ok(())
    }

    fn link(&mut self, folder: &str, target: &Digest) -> Result<(), Diagnostic> {
        let text = target.to_string();
        let size = text.len() as u64;
        let digest = Digest::of(text.as_bytes());
        self.add(&format!("{folder}/link"), File { size, digest, source: Source::Link(text) })
    }

    fn add(&mut self, path: &str, file: File) -> Result<(), Diagnostic> {
        self.files.insert(in_top(path)?, file);
        Ok(())
    }
}

fn in_top(path: &str) -> Result<RelPath, Diagnostic> {
    Ok(format!("{TOP}/{path}").parse()?)
}

fn repository(name: &Reference, keeps_origin: bool) -> String {
    let is_official = name.registry().is_none() && !name.path().contains('/');
    let origin = keeps_origin.then(|| name.registry().unwrap_or("docker.io"));
    let parts = [origin, is_official.then_some("library"), Some(name.path())];
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}
