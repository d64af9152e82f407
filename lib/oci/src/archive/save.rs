//! Writes archives that are an OCI layout and a docker archive at once, as docker's own are.

use std::collections::BTreeMap;
use std::io::{self, Write};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};

use super::CONTAINERD_NAME;
use super::docker::{self, DockerImage};
use crate::format::to_json;
use crate::store::{LAYOUT_MARKER, NAME_ANNOTATION};
use crate::{Blobs, Compression, Descriptor, Index, tar_stream};

/// What an archive will hold. The same images always give the same bytes.
pub struct Contents<'a> {
    blobs: &'a Blobs,
    index: Vec<Descriptor>,
    docker: BTreeMap<Digest, DockerImage>,
    sizes: BTreeMap<Digest, u64>,
}

impl<'a> Contents<'a> {
    /// Collects the images' blobs. It fails if one is missing, before anything is written.
    pub fn of(blobs: &'a Blobs, images: &BTreeMap<Reference, Digest>) -> Result<Self, Diagnostic> {
        let docker = BTreeMap::new();
        let sizes = BTreeMap::new();
        let mut contents = Self { blobs, index: Vec::new(), docker, sizes };
        for (name, digest) in images {
            contents.add(name, digest).map_err(|error| error.context(name))?;
        }
        Ok(contents)
    }

    /// The size of all blobs.
    pub fn bytes(&self) -> u64 {
        self.sizes.values().sum()
    }

    /// Fails if docker's table of contents leaves out a platform or a container image.
    pub fn require_whole_for_docker(&self) -> Result<(), Diagnostic> {
        for entry in &self.index {
            let name = entry.annotations.get(NAME_ANNOTATION).map_or("", String::as_str);
            if !self.blobs.container_images(&entry.digest)?.is_empty() {
                return Err(Diagnostic::error(format!(
                    "docker would drop the container images of {name}"
                ))
                .help("leave out --format"));
            }
            if self.blobs.images(&entry.digest)?.len() > 1 {
                return Err(Diagnostic::error(format!(
                    "docker would load only one platform of {name}"
                ))
                .help("choose it with --platform, or leave out --format"));
            }
        }
        Ok(())
    }

    /// The files beside `blobs/` that make an OCI layout.
    pub fn layout_files(&self) -> Result<[(&'static str, Vec<u8>); 2], Diagnostic> {
        let index = to_json(&Index::new(self.index.clone()))?;
        Ok([("oci-layout", LAYOUT_MARKER.to_vec()), ("index.json", index)])
    }

    /// Writes the archive. `progress` is called with the size of each write, before compression.
    pub fn write(
        &self,
        output: impl Write,
        compression: Compression,
        progress: impl FnMut(u64),
    ) -> Result<(), Diagnostic> {
        let docker = to_json(&self.docker.values().collect::<Vec<_>>())?;
        let tables = self.layout_files()?.into_iter().chain([(docker::FILE, docker)]);
        let written = compression.encode(output, |output| {
            let mut tar = tar_stream::Writer::new(Counted { output, progress });
            for (path, content) in tables {
                tar.file(path, 0o644, content.len() as u64, &content[..])?;
            }
            tar.folder("blobs", 0o755)?;
            tar.folder("blobs/sha256", 0o755)?;
            for (digest, &size) in &self.sizes {
                let blob =
                    self.blobs.open(digest).map_err(|error| io::Error::other(error.message))?;
                tar.file(&blob_path(digest), 0o644, size, blob)?;
            }
            tar.finish()
        });
        written.map_err(Diagnostic::from_io)
    }

    fn add(&mut self, name: &Reference, digest: &Digest) -> Result<(), Diagnostic> {
        let closure = self.blobs.closure(digest)?;
        self.sizes.extend(closure.into_iter().map(|blob| (blob.digest, blob.size)));
        let mut entry = self.blobs.document(digest)?.0;
        entry.annotations.insert(NAME_ANNOTATION.to_owned(), name.to_string());
        entry.annotations.insert(CONTAINERD_NAME.to_owned(), name.in_full());
        self.index.push(entry);

        // docker's manifest can list only one platform. amd64 is preferred over this machine's, so
        // that the bytes are the same everywhere.
        let images = self.blobs.images(digest)?;
        let usual = Platform::new("linux", "amd64", None);
        if let Some(image) =
            images.iter().find(|image| image.platform() == usual).or(images.first())
        {
            let layers = image.document.layers.iter().map(|layer| blob_path(&layer.digest));
            let entry = self.docker.entry(image.manifest.clone()).or_insert_with(|| DockerImage {
                config: blob_path(&image.document.config.digest),
                repo_tags: None,
                layers: Some(layers.collect()),
            });
            if name.digest().is_none() {
                entry.repo_tags.get_or_insert_default().push(name.to_string());
            }
        }
        Ok(())
    }
}

struct Counted<W, F> {
    output: W,
    progress: F,
}

impl<W: Write, F: FnMut(u64)> Write for Counted<W, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes).inspect(|&count| (self.progress)(count as u64))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

fn blob_path(digest: &Digest) -> String {
    format!("blobs/sha256/{}", digest.hex())
}
