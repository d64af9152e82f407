//! Changes to the store, which happen whole or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use caulk_base::{Diagnostic, atomic};
use caulk_image::{Digest, Hasher, Platform, Reference};
use serde::Serialize;
use tempfile::TempDir;

use super::lock::Lock;
use super::{Blobs, Download, LAYOUT_MARKER, Store, binaries, blob_folder, downloads, names};
use crate::compression::BUFFER_BYTES;
use crate::format::to_json;
use crate::{Descriptor, Image, Tree};

/// Blobs and names that nobody else sees until [`Self::commit`]. Dropping it discards them.
///
/// Several threads may write blobs at once. While it is open, no blob leaves the store.
#[derive(Debug)]
pub struct Transaction {
    root: PathBuf,
    blobs: Blobs,
    staging: TempDir,
    files_made: AtomicU64,
    /// The names to set. `None` removes a name.
    names: BTreeMap<Reference, Option<Digest>>,
    expected: Vec<(Reference, Option<Digest>)>,
    unnamed_blobs: Vec<Digest>,
    binaries: BTreeMap<Platform, PathBuf>,
    keeps_downloads: bool,
    _against_pruning: Lock,
}

impl Store {
    pub fn begin(&self) -> Result<Transaction, Diagnostic> {
        fs_err::create_dir_all(self.staging()).map_err(Diagnostic::from_io)?;
        // With no other transaction open, whatever is staged was left by a killed one.
        if let Some(_alone) = Lock::try_exclusive(&self.blobs_lock())? {
            self.clear_staging()?;
        }
        let lock = Lock::shared(&self.blobs_lock())?;
        self.expire_downloads();
        let staging = TempDir::with_prefix_in("", self.staging()).map_err(Diagnostic::from_io)?;
        Ok(Transaction {
            root: self.root.clone(),
            blobs: self.blobs.with_staging(staging.path().to_owned()),
            staging,
            files_made: AtomicU64::new(0),
            names: BTreeMap::new(),
            expected: Vec::new(),
            unnamed_blobs: Vec::new(),
            binaries: BTreeMap::new(),
            keeps_downloads: false,
            _against_pruning: lock,
        })
    }

    /// Like [`Self::begin`], but if it is not committed, a later one continues its downloads.
    pub fn begin_resumable(&self) -> Result<Transaction, Diagnostic> {
        Ok(Transaction { keeps_downloads: true, ..self.begin()? })
    }

    pub(super) fn blobs_lock(&self) -> PathBuf {
        self.root.join("blobs.lock")
    }

    pub(super) fn clear_staging(&self) -> Result<(), Diagnostic> {
        fs_err::create_dir_all(self.staging()).map_err(Diagnostic::from_io)?;
        let mut folders = fs_err::read_dir(self.staging()).map_err(Diagnostic::from_io)?;
        folders
            .try_for_each(|folder| fs_err::remove_dir_all(folder?.path()))
            .map_err(Diagnostic::from_io)
    }

    fn staging(&self) -> PathBuf {
        self.root.join("staging")
    }
}

impl Transaction {
    /// The staged blobs together with the store's.
    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// The files of an image that may still be staged.
    pub fn tree(&self, image: &Image) -> Result<Tree, Diagnostic> {
        self.as_store(None).tree(image)
    }

    /// The store as a commit would leave it, to be read while this transaction is open.
    pub fn preview(&self) -> Result<Store, Diagnostic> {
        let mut names = names::read(&self.root)?;
        for (name, digest) in &self.names {
            match digest {
                Some(digest) => names.insert(name.clone(), self.blobs.document(digest)?.0),
                None => names.remove(name),
            };
        }
        Ok(self.as_store(Some(names)))
    }

    fn as_store(&self, staged_names: Option<names::Names>) -> Store {
        let root = self.root.clone();
        let blobs = self.blobs.clone();
        Store { root, blobs, staged_names, staged_binaries: self.binaries.clone() }
    }

    pub fn writer(&self) -> Result<BlobWriter, Diagnostic> {
        let file = fs_err::File::create(self.scratch_path()).map_err(Diagnostic::from_io)?;
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        Ok(BlobWriter { file, hasher: Hasher::default(), size: 0 })
    }

    /// Starts or continues a download. Returns `None` if an earlier one was whole, and is now staged.
    pub fn download(&self, blob: &Descriptor) -> Result<Option<Download>, Diagnostic> {
        let download = match self.keeps_downloads {
            true => Download::resume(&self.root, blob, self.scratch_path()),
            false => Download::private(blob, self.scratch_path()).map(Some),
        };
        download.map_err(Diagnostic::from_io)
    }

    /// Stages a stream as a blob, under whichever digest it turns out to have.
    pub fn put(&self, media_type: &str, mut content: impl Read) -> Result<Descriptor, Diagnostic> {
        let mut writer = self.writer()?;
        io::copy(&mut content, &mut writer).map_err(Diagnostic::from_io)?;
        writer.finish(media_type)
    }

    /// Stages a stream that must be the blob that `expected` describes.
    pub fn put_expected(
        &self,
        expected: &Descriptor,
        content: impl Read,
    ) -> Result<(), Diagnostic> {
        let mut writer = self.writer()?;
        let mut content = content.take(expected.size.saturating_add(1));
        io::copy(&mut content, &mut writer).map_err(Diagnostic::from_io)?;
        writer.finish_as(&expected.digest).map(drop)
    }

    pub fn put_json(
        &self,
        media_type: &str,
        value: &impl Serialize,
    ) -> Result<Descriptor, Diagnostic> {
        self.put(media_type, &to_json(value)?[..])
    }

    /// Points `name` at a manifest or index.
    pub fn set_name(&mut self, name: &Reference, digest: &Digest) {
        self.names.insert(name.clone(), Some(digest.clone()));
    }

    /// Makes the commit fail unless `name` then still points to `digest`, or with `None`, is
    /// absent.
    pub fn expect_name(&mut self, name: &Reference, digest: Option<Digest>) {
        self.expected.push((name.clone(), digest));
    }

    pub fn remove_name(&mut self, name: &Reference) {
        self.names.insert(name.clone(), None);
    }

    /// Commits a staged blob although no name leads to it. It lasts until the store is pruned.
    pub fn keep(&mut self, blob: &Digest) {
        self.unnamed_blobs.push(blob.clone());
    }

    /// The file to write caulk for `platform` into.
    pub fn binary(&mut self, platform: Platform) -> Result<fs_err::File, Diagnostic> {
        let path = self.scratch_path();
        self.binaries.insert(platform, path.clone());
        fs_err::File::create(path).map_err(Diagnostic::from_io)
    }

    /// Moves the blobs that the new names need into the store, and then sets the names. Other
    /// staged blobs are dropped.
    ///
    /// Everything that needs disk space is written before anything moves. A kill can leave complete
    /// blobs that no name leads to, but never a name without its blobs.
    pub fn commit(self) -> Result<(), Diagnostic> {
        let mut needed: BTreeSet<Digest> = self.unnamed_blobs.iter().cloned().collect();
        let mut changes = Vec::new();
        for (name, digest) in &self.names {
            let closure = digest.as_ref().map(|digest| self.blobs.closure(digest)).transpose();
            let closure = closure.map_err(|error| error.context(name))?.unwrap_or_default();
            changes.push((name.clone(), closure.first().cloned()));
            needed.extend(closure.into_iter().map(|blob| blob.digest));
        }
        needed.retain(|digest| self.staged(digest).exists());
        needed
            .iter()
            .try_for_each(|digest| sync(&self.staged(digest)))
            .map_err(Diagnostic::from_io)?;

        let _one_writer = Lock::exclusive(&self.root.join("names.lock"))?;
        let mut names = names::read(&self.root)?;
        for (name, digest) in &self.expected {
            if names.get(name).map(|it| &it.digest) != digest.as_ref() {
                return Err(Diagnostic::error(format!("another command has just changed {name}")));
            }
        }
        for (name, descriptor) in changes {
            match descriptor {
                Some(descriptor) => names.insert(name, descriptor),
                None => names.remove(&name),
            };
        }
        self.publish(&needed, &names::encode(names)?).map_err(Diagnostic::from_io)?;
        downloads::discard_blobs(&self.root, |digest| needed.contains(digest));
        Ok(())
    }

    /// A new temporary path on the store's disk, which is removed with the transaction.
    pub fn scratch_path(&self) -> PathBuf {
        let number = self.files_made.fetch_add(1, Ordering::Relaxed);
        self.staging.path().join(format!("part-{number}"))
    }

    fn publish(&self, blobs: &BTreeSet<Digest>, index: &[u8]) -> io::Result<()> {
        let folder = blob_folder(&self.root);
        let marker = self.root.join("oci-layout");
        let new_index = self.scratch_path();
        fs_err::write(&new_index, index)?;
        sync(&new_index)?;
        fs_err::create_dir_all(&folder)?;
        if !marker.exists() {
            atomic::write(&marker, LAYOUT_MARKER, 0o644)?;
        }
        // A blob that is already there is replaced, which repairs it if the disk has damaged it.
        for digest in blobs {
            fs_err::rename(self.staged(digest), folder.join(digest.hex()))?;
        }
        sync(&folder)?;
        for (platform, staged) in &self.binaries {
            binaries::publish(&self.root, platform, staged)?;
        }
        fs_err::rename(new_index, names::file(&self.root))?;
        sync(&self.root)
    }

    fn staged(&self, digest: &Digest) -> PathBuf {
        self.staging.path().join(digest.hex())
    }
}

fn sync(path: &Path) -> io::Result<()> {
    fs_err::File::open(path)?.sync_all()
}

/// A blob that is being written into a [`Transaction`]. It is not staged until it is finished.
pub struct BlobWriter {
    file: BufWriter<fs_err::File>,
    hasher: Hasher,
    size: u64,
}

impl BlobWriter {
    /// How many bytes have been written, which is where an interrupted transfer resumes.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn finish(mut self, media_type: &str) -> Result<Descriptor, Diagnostic> {
        self.file.flush().map_err(Diagnostic::from_io)?;
        let digest = self.hasher.finish();
        let path = self.file.get_ref().path();
        fs_err::rename(path, path.with_file_name(digest.hex())).map_err(Diagnostic::from_io)?;
        Ok(Descriptor::new(media_type, digest, self.size))
    }

    /// Fails unless the bytes have the digest `expected`. Returns their number.
    pub fn finish_as(self, expected: &Digest) -> Result<u64, Diagnostic> {
        let written = self.finish("")?;
        if written.digest == *expected { Ok(written.size) } else { Err(Self::mismatch(expected)) }
    }

    pub(crate) fn mismatch(expected: &Digest) -> Diagnostic {
        Diagnostic::error(format!("{expected} is damaged: its bytes do not match its digest"))
            .help("get a new copy from where it came from")
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
