//! Files from a host, held in the tar that they came in, so that no name of theirs reaches the disk.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use caulk_base::Diagnostic;
use caulk_host::Host;
use tempfile::NamedTempFile;

use crate::storage::Folder;

pub(super) struct Parcel {
    tar: NamedTempFile,
    /// The offset and size of each regular file.
    files: BTreeMap<String, (u64, u64)>,
}

impl Parcel {
    pub(super) fn download(
        host: &mut Host,
        place: &str,
        names: &[&str],
        scratch: &Folder,
    ) -> Result<Self, Diagnostic> {
        let failure = |error: io::Error| Diagnostic::error(format!("cannot save {place}: {error}"));
        let tar = scratch.scratch_file().map_err(failure)?;
        let mut writer = BufWriter::new(tar.as_file());
        host.download(place, names, &mut writer)?;
        writer.flush().map_err(failure)?;
        drop(writer);
        let files = list(&tar).map_err(failure)?;
        Ok(Self { tar, files })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub(super) fn open(&self, name: &str) -> io::Result<impl Read + use<>> {
        let missing = || io::Error::other(format!("{name} is missing"));
        let (offset, size) = *self.files.get(name).ok_or_else(missing)?;
        let mut file = self.tar.reopen()?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::new(file.take(size)))
    }
}

fn list(tar: &NamedTempFile) -> io::Result<BTreeMap<String, (u64, u64)>> {
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(tar.reopen()?).entries_with_seek()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            files.insert(name, (entry.raw_file_position(), entry.size()));
        }
    }
    Ok(files)
}
