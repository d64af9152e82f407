//! Downloads that outlast their transaction, so that a later pull asks only for the rest.
//!
//! `DIGEST.part` is the start of a blob, and only the holder of its lock may change or remove it.
//! `DIGEST` is a whole one, which is never written again, since a stored blob may be a link to it.
//! Neither is trusted: a download's digest always covers the bytes that it found.

use std::io::{self, BufReader, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Hasher};
use fs_err::{File, OpenOptions};

use super::{BlobWriter, Store};
use crate::compression::BUFFER_BYTES;
use crate::{Descriptor, Verified};

/// A download that nobody has continued for this long is deleted.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const PARTIAL: &str = "part";

pub(super) fn folder(root: &Path) -> PathBuf {
    root.join("downloads")
}

impl Store {
    /// Deletes what unfinished pulls have kept of the blobs for which `is_chosen` is true, unless
    /// one is writing it now.
    pub fn discard_downloads(&self, is_chosen: impl Fn(&Digest) -> bool) {
        discard_blobs(&self.root, is_chosen);
    }

    pub(super) fn expire_downloads(&self) {
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        discard(&self.root, |path| age(path).is_some_and(|age| age > LIFETIME));
    }
}

/// Deletes the downloads of the blobs for which `is_chosen` is true.
pub(super) fn discard_blobs(root: &Path, is_chosen: impl Fn(&Digest) -> bool) {
    let digest = |path: &Path| Digest::from_hex(path.file_stem()?.to_str()?);
    discard(root, |path| digest(path).is_some_and(|digest| is_chosen(&digest)));
}

/// A file that cannot be deleted harms no image, and `prune` reports it.
fn discard(root: &Path, is_chosen: impl Fn(&Path) -> bool) {
    let paths = folder(root).read_dir().into_iter().flatten().flatten().map(|file| file.path());
    for path in paths.filter(|path| is_chosen(path)) {
        if let Ok(Some(_locked)) = lock(&path, OpenOptions::new().read(true).write(true)) {
            _ = fs_err::remove_file(path);
        }
    }
}

/// Opens and locks a file. Returns `None` if another process has it, or has just moved it away.
fn lock(path: &Path, options: &OpenOptions) -> io::Result<Option<File>> {
    let file = options.open(path)?;
    if file.file().try_lock().is_err() {
        return Ok(None);
    }
    let locked = file.metadata()?.ino();
    Ok(path.metadata().is_ok_and(|named| named.ino() == locked).then_some(file))
}

/// A blob on its way into a [`Transaction`](super::Transaction).
pub struct Download {
    file: File,
    hasher: Hasher,
    size: u64,
    expected: Descriptor,
    staged: PathBuf,
    /// Where the whole blob is kept until a commit. `None` if it ends with its transaction.
    kept: Option<PathBuf>,
}

impl Download {
    /// A download in `scratch` that no later one can continue.
    pub(super) fn private(blob: &Descriptor, scratch: PathBuf) -> io::Result<Self> {
        let staged = scratch.with_file_name(blob.digest.hex());
        let (file, hasher) = (File::create(scratch)?, Hasher::default());
        Ok(Self { file, hasher, size: 0, expected: blob.clone(), staged, kept: None })
    }

    /// Continues an earlier download. Returns `None` if that was whole, and is now staged.
    pub(super) fn resume(
        root: &Path,
        blob: &Descriptor,
        scratch: PathBuf,
    ) -> io::Result<Option<Self>> {
        let kept = folder(root).join(blob.digest.hex());
        let staged = scratch.with_file_name(blob.digest.hex());
        if share(&kept, &scratch).is_ok() {
            if is_intact(&scratch, blob) {
                return fs_err::rename(scratch, staged).map(|()| None);
            }
            fs_err::remove_file(&scratch)?;
            _ = fs_err::remove_file(&kept);
        }
        fs_err::create_dir_all(folder(root))?;
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true);
        // Waiting for another pull of this blob could last for ever, since that may be suspended.
        let Some(file) = lock(&kept.with_extension(PARTIAL), &options)? else {
            return Self::private(blob, scratch).map(Some);
        };
        let mut hasher = Hasher::default();
        let size = io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, &file), &mut hasher)?;
        Ok(Some(Self { file, hasher, size, expected: blob.clone(), staged, kept: Some(kept) }))
    }

    /// How many bytes are here, which is where the rest starts.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether it is as long as the blob or longer, and is not the blob.
    pub fn is_damaged(&self) -> bool {
        self.size >= self.expected.size && self.hasher.clone().finish() != self.expected.digest
    }

    /// Forgets the bytes that are here.
    pub fn restart(&mut self) -> Result<(), Diagnostic> {
        (self.hasher, self.size) = (Hasher::default(), 0);
        self.file.set_len(0).and_then(|()| self.file.rewind()).map_err(Diagnostic::from_io)
    }

    /// Stages the blob if it matches its digest. One that is only cut short is kept.
    pub fn finish(self) -> Result<(), Diagnostic> {
        let (path, Descriptor { digest, size, .. }) = (self.file.path(), &self.expected);
        if self.hasher.finish() != *digest {
            if self.size >= *size {
                fs_err::remove_file(path).map_err(Diagnostic::from_io)?;
            }
            return Err(BlobWriter::mismatch(digest));
        }
        let staged = match &self.kept {
            // While this holds the lock, nobody discards the file.
            Some(kept) if fs_err::hard_link(path, &self.staged).is_ok() => {
                fs_err::rename(path, kept)
            }
            _ => fs_err::rename(path, &self.staged),
        };
        staged.map_err(Diagnostic::from_io)
    }
}

impl Write for Download {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives a whole download a second name, and starts its lifetime anew.
fn share(kept: &Path, link: &Path) -> io::Result<()> {
    fs_err::hard_link(kept, link)?;
    _ = File::open(link).and_then(|file| file.file().set_modified(SystemTime::now()));
    Ok(())
}

fn is_intact(path: &Path, blob: &Descriptor) -> bool {
    let read = |file: File| {
        let size = file.metadata()?.len();
        let content = Verified::new(file, blob.digest.clone(), size);
        io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, content), &mut io::sink())
    };
    File::open(path).and_then(read).is_ok()
}
