//! Single files of this machine that nodes are given: the caulk binary, and a snapshot of etcd.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_host::{Host, HostError, Synced, Transfer};
use caulk_image::{Digest, FileEntry, FileKind, Platform, elf};
use caulk_oci::Verified;

use crate::Context;
use crate::kubernetes::SnapshotFile;

impl Context {
    /// This binary if it suits `platform`, else a bundle's, else the one beside this.
    pub fn caulk_for(&self, platform: &Platform) -> Result<PathBuf, Diagnostic> {
        let name = platform.release_name();
        let beside = self.caulk.as_ref().map(|own| own.with_file_name(&name));
        let candidates = [self.caulk.clone(), self.store.binary(platform), beside.clone()];
        candidates.into_iter().flatten().find(|file| suits(file, platform)).ok_or_else(|| {
            let place = beside.unwrap_or_else(|| name.into());
            let problem = match place.exists() {
                true => format!("{} is not a program for {platform}", place.display()),
                false => format!("there is no caulk binary for {platform}"),
            };
            Diagnostic::error(format!("{problem}, and each node runs caulk")).help(format!(
                "put the {platform} release of caulk at {}, or apply a bundle that was made with --platform {platform}",
                place.display()
            ))
        })
    }
}

fn suits(file: &Path, platform: &Platform) -> bool {
    let mut start = [0; elf::HEADER_BYTES];
    let read = std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && elf::architecture(&start) == Some(platform.architecture())
}

pub(in crate::execute) struct LocalFile {
    /// Its name and its mode on a node.
    name: &'static str,
    mode: u32,
    file: PathBuf,
    size: u64,
    digest: Digest,
}

impl LocalFile {
    pub(super) fn caulk(file: PathBuf) -> Result<Self, Diagnostic> {
        let bytes = fs_err::read(&file).map_err(Diagnostic::from_io)?;
        Ok(Self {
            name: "caulk",
            mode: 0o755,
            file,
            size: bytes.len() as u64,
            digest: Digest::of(&bytes),
        })
    }

    pub(super) fn snapshot(snapshot: &SnapshotFile) -> Self {
        Self {
            name: "snapshot.db",
            mode: 0o600,
            file: snapshot.path().to_owned(),
            size: snapshot.size,
            digest: snapshot.digest.clone(),
        }
    }

    /// Makes it the only file of the host's `folder`.
    pub(in crate::execute) fn send(
        &self,
        host: &mut Host,
        folder: &str,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Synced, HostError> {
        host.sync_tree(folder, &[self.entry()?], Transfer::Replace, &|_| self.open(), progress)
    }

    pub(in crate::execute) fn entry(&self) -> Result<FileEntry, Diagnostic> {
        let kind = FileKind::File { size: self.size, digest: self.digest.clone() };
        Ok(FileEntry { path: self.name.parse()?, mode: self.mode, kind })
    }

    /// It fails if the file has been replaced since it was read.
    pub(super) fn open<'a>(&self) -> io::Result<Box<dyn Read + Send + 'a>> {
        let file = fs_err::File::open(&self.file)?;
        Ok(Box::new(Verified::new(file, self.digest.clone(), self.size)))
    }
}
