//! A master's registry as the seed from which the other hosts fetch an image's files.
//!
//! The files are served as blobs, through links in the `blobs/sha256` of the registry's folder.
//! Container images lie elsewhere in that folder, so the two never meet.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use caulk_base::{Diagnostic, Source};
use caulk_fetch::{Client, Method, Request, basic_authorization};
use caulk_image::Digest;
use caulk_oci::{Store, Verified};
use serde::{Deserialize, Serialize};

use crate::server::{Options, Passwords, Server, Tls};

/// A firewall that drops packets is found out only by waiting.
const SILENCE: Duration = Duration::from_secs(10);

/// How to reach a seed. It has no `Debug`, since it holds a password.
#[derive(Clone, Serialize, Deserialize)]
pub struct SeedAccess {
    pub address: SocketAddr,
    /// The certificate of the registry's authority, in PEM form.
    pub authority: String,
    pub username: String,
    pub password: String,
}

/// What a seed is to serve, and as whom.
#[derive(Serialize, Deserialize)]
pub struct SeedSettings {
    pub access: SeedAccess,
    pub certificate: String,
    pub key: String,
    /// The folder that the registry serves.
    pub folder: PathBuf,
    pub files: BTreeMap<Digest, PathBuf>,
}

/// The files are served until this is dropped.
pub struct Seeding {
    links: PathBuf,
    /// Keeps a seed that has lost its operator from removing the links of the next.
    _lock: std::fs::File,
}

impl SeedSettings {
    /// If the registry does not run yet, this process stands in for it until it ends.
    pub fn serve(self, most_connections: usize) -> Result<Seeding, Diagnostic> {
        let seeding = Seeding::link(&self.folder, &self.files).map_err(Diagnostic::from_io)?;
        let SeedAccess { address, username, password, .. } = self.access;
        let certificate = Source::new("the certificate", self.certificate);
        let options = Options {
            store: Store::open(&self.folder)?,
            folder: None,
            tls: Some(Tls::from_pem(&certificate, &Source::new("the key", self.key))?),
            passwords: Some(Passwords::single(&username, &password)),
            read_only: true,
            most_connections,
        };
        // If a stranger has the port instead, its certificate keeps the other hosts from using it.
        if let Ok(server) = Server::bind(address, options) {
            let serve = move || server.run(&|_| ());
            thread::Builder::new().spawn(serve).map_err(Diagnostic::from_io)?;
        }
        Ok(seeding)
    }
}

impl Seeding {
    fn link(folder: &Path, files: &BTreeMap<Digest, PathBuf>) -> io::Result<Self> {
        fs_err::create_dir_all(folder)?;
        let lock = fs_err::File::open(folder)?.into_file();
        lock.lock()?;
        let seeding = Self { links: folder.join("blobs/sha256"), _lock: lock };
        seeding.unlink();
        fs_err::create_dir_all(&seeding.links)?;
        for (digest, file) in files {
            fs_err::os::unix::fs::symlink(file, seeding.links.join(digest.hex()))?;
        }
        Ok(seeding)
    }

    /// A link that stays takes no room, and the next seed tries again.
    fn unlink(&self) {
        for entry in std::fs::read_dir(&self.links).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                _ = std::fs::remove_file(entry.path());
            }
        }
        self.links.ancestors().take(2).for_each(|folder| _ = std::fs::remove_dir(folder));
    }
}

impl Drop for Seeding {
    fn drop(&mut self) {
        self.unlink();
    }
}

/// Fetches files from a seed, past any proxy.
pub struct SeedClient {
    address: SocketAddr,
    authorization: String,
    client: Client,
}

impl SeedClient {
    pub fn new(access: &SeedAccess) -> Result<Self, Diagnostic> {
        let mut options = caulk_fetch::Options { timeout: SILENCE, ..Default::default() };
        options.trust.trust_only(&access.authority)?;
        let authorization = basic_authorization(&access.username, &access.password);
        Ok(Self { address: access.address, authorization, client: Client::new(options) })
    }

    /// It fails before the last byte is written if the file does not have that digest.
    pub fn fetch(&self, digest: &Digest, size: u64, output: &mut dyn Write) -> io::Result<()> {
        let mut body = self.get(digest).map_err(|error| io::Error::other(error.message))?;
        io::copy(&mut Verified::new(&mut body, digest.clone(), size), output)?;
        // Only a connection that was read to its end is used again.
        io::copy(&mut body, &mut io::sink()).map(drop)
    }

    fn get(&self, digest: &Digest) -> Result<impl io::Read + use<>, Diagnostic> {
        let url = format!("https://{}/v2/seed/blobs/{digest}", self.address).parse()?;
        let request =
            Request::new(Method::GET, url).authorization(Some(self.authorization.clone()));
        let response = self.client.send(&request)?;
        if response.is_success() {
            Ok(response.into_body())
        } else {
            Err(response.refusal().into())
        }
    }
}
