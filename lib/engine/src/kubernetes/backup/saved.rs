//! A file to restore from, found to be whole: a backup, or a bare snapshot.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Hasher};
use caulk_kubeadm::paths::ENCRYPTION_FILE;
use caulk_spec::ClusterName;
use fs_err::File;
use openssl::x509::X509;
use tempfile::NamedTempFile;

use super::archive::{self, Origin};
use super::snapshot::{self, Checksum};

/// Where a tar has the mark of its format, and that mark.
const TAR_MARK: (usize, &[u8]) = (257, b"ustar");

/// How etcd's value of a Secret begins. After the second comes the name of the key.
const PLAIN_SECRET: &[u8] = b"k8s\0\n\x0c\n\x02v1\x12\x06Secret";
const ENCRYPTED_WITH: &str = "k8s:enc:secretbox:v1:";

pub(crate) struct SnapshotFile {
    /// The file that the user has named.
    given: PathBuf,
    saved: Saved,
    /// The digest and the size are those of the snapshot, and not of a backup around it.
    pub(crate) digest: Digest,
    pub(crate) size: u64,
}

impl SnapshotFile {
    /// A backup's snapshot is copied out into `folder`.
    pub(crate) fn open(path: &Path, folder: &Path) -> Result<Self, Diagnostic> {
        let saved = Saved::open(path, folder)?;
        let mut hasher = Hasher::default();
        let mut file = File::open(saved.snapshot()).map_err(unreadable)?;
        let size = io::copy(&mut file, &mut hasher).map_err(unreadable)?;
        Ok(Self { given: path.to_owned(), saved, digest: hasher.finish(), size })
    }

    /// Where the bare snapshot lies on this machine.
    pub(crate) fn path(&self) -> &Path {
        self.saved.snapshot()
    }

    pub(crate) fn origin(&self) -> Option<&Origin> {
        match &self.saved {
            Saved::Backup { origin, .. } => Some(origin),
            Saved::Snapshot(_) => None,
        }
    }

    pub(crate) fn has_plain_secrets(&self) -> Result<bool, Diagnostic> {
        self.holds(PLAIN_SECRET)
    }

    /// Refuses a snapshot whose Secrets a master could not read with `key`, the name of its own.
    pub(crate) fn check_key(&self, key: Option<&str>, pki: &str) -> Result<(), Diagnostic> {
        let holds_with = |name: &str| self.holds(format!("{ENCRYPTED_WITH}{name}").as_bytes());
        if !holds_with("caulk-")? || key.map_or(Ok(false), |key| holds_with(&format!("{key}:")))? {
            return Ok(());
        }
        let copy = format!("put the backup's pki/{ENCRYPTION_FILE} in {pki} on every master");
        let first = if key.is_some() { "" } else { "apply spec.secretsEncryption: true, and " };
        Err(Diagnostic::error(format!(
            "the Secrets in {} are encrypted with a key that it does not have",
            self.given.display()
        ))
        .help(format!("{first}{copy}")))
    }

    fn holds(&self, bytes: &[u8]) -> Result<bool, Diagnostic> {
        File::open(self.path()).and_then(|file| snapshot::holds(file, bytes)).map_err(unreadable)
    }

    /// Refuses a file that is not of the cluster whose `ca.crt` is `authority`.
    pub(crate) fn check_source(
        &self,
        name: &ClusterName,
        authority: &str,
        force: bool,
    ) -> Result<(), Diagnostic> {
        let refusal = match self.origin() {
            _ if self.saved.is_of(authority)? => return Ok(()),
            None if force => return Ok(()),
            None => Diagnostic::error(format!("it lacks the certificate authority of the cluster {name}"))
                .help("if it is this cluster's and its ConfigMaps are encrypted, give --force"),
            Some(Origin { cluster, cluster_id, .. }) => Diagnostic::error(format!(
                "it is of the cluster {cluster} (id {cluster_id}), whose certificate authority is not this one's"
            ))
            .help("name that cluster with --cluster, or rebuild it with the backup's pki/"),
        };
        Err(refusal.context(self.given.display()))
    }
}

enum Saved {
    Backup { origin: Box<Origin>, authority: Vec<u8>, snapshot: NamedTempFile },
    Snapshot(PathBuf),
}

impl Saved {
    fn open(path: &Path, folder: &Path) -> Result<Self, Diagnostic> {
        if !fs_err::metadata(path).map_err(unreadable)?.is_file() {
            return Err(Diagnostic::error(format!("{} is not a plain file", path.display())));
        }
        let mut file = File::open(path).map_err(unreadable)?;
        let mut head = Vec::new();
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

    fn snapshot(&self) -> &Path {
        match self {
            Self::Backup { snapshot, .. } => snapshot.path(),
            Self::Snapshot(path) => path,
        }
    }

    /// Whether it comes from the cluster that has this `ca.crt`. Unlike a record's id, that outlives
    /// an adoption and a rebuild. Every namespace holds a copy of it.
    fn is_of(&self, own: &str) -> Result<bool, Diagnostic> {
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
