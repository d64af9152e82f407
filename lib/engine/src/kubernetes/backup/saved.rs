//! A file to restore from, found to be whole: a backup, or a bare snapshot.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use fs_err::File;
use openssl::x509::X509;
use tempfile::NamedTempFile;

use super::archive::{self, Origin};
use super::snapshot::{self, Checksum};

/// Where a tar has the mark of its format, and that mark.
const TAR_MARK: (usize, &[u8]) = (257, b"ustar");

pub(super) enum Saved {
    Backup { origin: Box<Origin>, authority: Vec<u8>, snapshot: NamedTempFile },
    Snapshot(PathBuf),
}

impl Saved {
    /// A backup's snapshot is copied out into `folder`.
    pub(super) fn open(path: &Path, folder: &Path) -> Result<Self, Diagnostic> {
        if !fs_err::metadata(path).map_err(unreadable)?.is_file() {
            return Err(Diagnostic::error(format!("{} is not a plain file", path.display())));
        }
        let (mut file, mut head) = (File::open(path).map_err(unreadable)?, Vec::new());
        file.by_ref().take(512).read_to_end(&mut head).map_err(unreadable)?;
        let mut whole = BufReader::new(head.as_slice().chain(file));
        let saved = if snapshot::starts_like_one(&head) {
            let mut checksum = Checksum::default();
            io::copy(&mut whole, &mut checksum).map_err(unreadable)?;
            checksum.verify().map(|()| Self::Snapshot(path.to_owned()))
        } else if head.get(TAR_MARK.0..).is_some_and(|rest| rest.starts_with(TAR_MARK.1)) {
            let mut snapshot = NamedTempFile::new_in(folder).map_err(unreadable)?;
            let contents = archive::read(whole, &mut snapshot);
            contents.map(|(origin, authority)| Self::Backup {
                origin: origin.into(),
                authority,
                snapshot,
            })
        } else {
            Err(Diagnostic::error("it is neither a backup nor a snapshot of etcd")
                .help("give a file of `caulk backup` or `etcdctl snapshot save`, not compressed"))
        };
        saved.map_err(|error| error.context(path.display()))
    }

    pub(super) fn snapshot(&self) -> &Path {
        match self {
            Self::Backup { snapshot, .. } => snapshot.path(),
            Self::Snapshot(path) => path,
        }
    }

    pub(super) fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Backup { origin, .. } => Some(origin),
            Self::Snapshot(_) => None,
        }
    }

    /// Whether it comes from the cluster that has this `ca.crt`. Unlike a record's id, that outlives
    /// an adoption and a rebuild. Every namespace holds a copy of it.
    pub(super) fn is_of(&self, own: &str) -> Result<bool, Diagnostic> {
        match self {
            Self::Backup { authority, .. } => {
                let der = |pem: &[u8]| X509::from_pem(pem).and_then(|it| it.to_der()).ok();
                Ok(der(authority).is_some_and(|saved| Some(saved) == der(own.as_bytes())))
            }
            Self::Snapshot(path) => {
                let first =
                    own.split("-----").nth(2).map(str::trim).filter(|body| !body.is_empty());
                let Some(body) = first else { return Ok(false) };
                File::open(path)
                    .and_then(|file| snapshot::holds(file, body.as_bytes()))
                    .map_err(unreadable)
            }
        }
    }
}

fn unreadable(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot restore: {error}"))
}
