//! A file to restore from, found to be whole: a backup, or a bare snapshot.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Hasher};
use caulk_kubeadm::paths::{ENCRYPTION_FILE, SHARED_KEYS};
use caulk_secrets::Secrets;
use caulk_spec::ClusterName;
use fs_err::File;
use openssl::x509::X509;

use super::archive::{self, Contents, Origin};
use super::snapshot::{self, Checksum};
use super::unnamed::UnnamedFile;
use crate::Context;

/// Where a tar has the mark of its format, and that mark.
const TAR_MARK: (usize, &[u8]) = (257, b"ustar");
/// How an age file begins, without armor and with it.
const AGE_MARKS: [&[u8]; 2] = [b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----"];

/// How etcd's value of a Secret begins. After the second comes the name of the key.
const PLAIN_SECRET: &[u8] = b"k8s\0\n\x0c\n\x02v1\x12\x06Secret";
const ENCRYPTED_WITH: &str = "k8s:enc:secretbox:v1:";

pub struct SnapshotFile {
    /// The file that the user has named.
    pub(crate) given: PathBuf,
    saved: Saved,
    /// The digest and the size are those of the snapshot, and not of a backup around it.
    pub(crate) digest: Digest,
    pub(crate) size: u64,
}

impl SnapshotFile {
    /// `keys` decrypt a backup that is an age file.
    pub fn open(path: &Path, context: &Context, keys: &Secrets) -> Result<Self, Diagnostic> {
        let saved = Saved::open(path, &context.clusters, keys)?;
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
        self.contents().ok().map(|contents| &contents.origin)
    }

    /// Refuses a bare snapshot.
    pub fn require_backup(&self) -> Result<&Origin, Diagnostic> {
        self.contents().map(|contents| &contents.origin)
    }

    fn contents(&self) -> Result<&Contents, Diagnostic> {
        match &self.saved {
            Saved::Backup { contents, .. } => Ok(contents),
            Saved::Snapshot(path) => Err(Diagnostic::error(format!(
                "{} is a bare snapshot, which lacks the cluster's keys",
                path.display()
            ))
            .help("rebuild from a file of `caulk backup`, and `caulk restore` the snapshot afterwards")),
        }
    }

    /// The files of the cluster's folder that the backup holds.
    pub(crate) fn record(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.contents().into_iter().flat_map(Contents::record)
    }

    pub(crate) fn has_encryption_key(&self) -> bool {
        self.contents().is_ok_and(|contents| contents.key(ENCRYPTION_FILE).is_some())
    }

    /// A tar of the files that a first master needs. Each master issues its own certificates.
    pub(crate) fn shared_keys(&self) -> Result<Vec<u8>, Diagnostic> {
        let contents = self.contents()?;
        let mut tar = tar::Builder::new(Vec::new());
        for name in
            SHARED_KEYS.into_iter().chain(self.has_encryption_key().then_some(ENCRYPTION_FILE))
        {
            let bytes = contents.key(name).ok_or_else(|| {
                Diagnostic::error(format!("{} lacks pki/{name}", self.given.display()))
                    .help("a rebuild needs every authority's key, so an external authority is not supported")
            })?;
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(if name.ends_with(".crt") { 0o644 } else { 0o600 });
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(1);
            tar.append_data(&mut header, name, bytes).map_err(unreadable)?;
        }
        tar.into_inner().map_err(unreadable)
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
            .help("name that cluster with --cluster, or bring it back with `caulk rebuild`"),
        };
        Err(refusal.context(self.given.display()))
    }
}

enum Saved {
    Backup { contents: Box<Contents>, snapshot: UnnamedFile },
    Snapshot(PathBuf),
}

impl Saved {
    fn open(path: &Path, folder: &Path, keys: &Secrets) -> Result<Self, Diagnostic> {
        if !fs_err::metadata(path).map_err(unreadable)?.is_file() {
            return Err(Diagnostic::error(format!("{} is not a plain file", path.display())));
        }
        let (head, whole) = peek(File::open(path).map_err(unreadable)?).map_err(unreadable)?;
        let saved = if snapshot::starts_like_one(&head) {
            let mut checksum = Checksum::default();
            io::copy(&mut BufReader::new(whole), &mut checksum).map_err(unreadable)?;
            checksum.verify().map(|()| Self::Snapshot(path.to_owned()))
        } else if AGE_MARKS.iter().any(|mark| head.starts_with(mark)) {
            keys.open_age(path).and_then(|plain| Self::unpack(plain, folder))
        } else {
            Self::unpack(whole, folder)
        };
        saved.map_err(|error| error.context(path.display()))
    }

    fn unpack(file: impl Read, folder: &Path) -> Result<Self, Diagnostic> {
        let (head, whole) = peek(file).map_err(unreadable)?;
        if !head.get(TAR_MARK.0..).is_some_and(|rest| rest.starts_with(TAR_MARK.1)) {
            return Err(Diagnostic::error("it is neither a backup nor a snapshot of etcd")
                .help("give a file of `caulk backup` or `etcdctl snapshot save`, not compressed"));
        }
        let mut snapshot = UnnamedFile::new_in(folder).map_err(unreadable)?;
        let contents = archive::read(BufReader::new(whole), &mut snapshot.file)?;
        Ok(Self::Backup { contents: contents.into(), snapshot })
    }

    fn snapshot(&self) -> &Path {
        match self {
            Self::Backup { snapshot, .. } => &snapshot.path,
            Self::Snapshot(path) => path,
        }
    }

    /// Whether it comes from the cluster that has this `ca.crt`. Unlike a record's id, that outlives
    /// an adoption and a rebuild. Every namespace holds a copy of it.
    fn is_of(&self, own: &str) -> Result<bool, Diagnostic> {
        match self {
            Self::Backup { contents, .. } => {
                let der = |pem: &[u8]| X509::from_pem(pem).and_then(|it| it.to_der()).ok();
                Ok(contents
                    .key("ca.crt")
                    .and_then(der)
                    .is_some_and(|saved| Some(saved) == der(own.as_bytes())))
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

/// The first bytes, and a reader of the whole.
fn peek(mut file: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    file.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(file)))
}

fn unreadable(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot restore: {error}"))
}
