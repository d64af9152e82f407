//! A backup: a tar of `snapshot.db`, `pki/`, `record/`, and last `backup.json`, which has their digests.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, Hasher};
use caulk_spec::record::Fingerprint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::snapshot::Checksum;

const VERSION: u32 = 1;
const DESCRIPTION: &str = "backup.json";
const SNAPSHOT: &str = "snapshot.db";
const AUTHORITY: &str = "pki/ca.crt";
const PKI: &str = "pki/";
const RECORD: &str = "record/";
/// The limit for all files but the snapshot together, which are read into memory.
const MOST_BYTES: u64 = 1 << 30;

/// What a backup says of itself. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub cluster: String,
    pub cluster_id: String,
    pub kubernetes: String,
    /// A fingerprint of the kubeadm settings that the cluster had been given.
    pub settings: Fingerprint,
    /// The master that it was taken from.
    pub host: String,
    pub taken: Timestamp,
    pub nodes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    version: u32,
    #[serde(flatten)]
    origin: Origin,
    files: BTreeMap<String, Digest>,
}

pub(super) struct Writer<W: Write + Seek> {
    tar: tar::Builder<W>,
    description: Description,
}

impl<W: Write + Seek> Writer<W> {
    pub(super) fn new(file: W, origin: Origin) -> Self {
        let description = Description { version: VERSION, origin, files: BTreeMap::new() };
        Self { tar: tar::Builder::new(file), description }
    }

    /// `fetch` gives the snapshot's bytes, as they come, to the function that it is passed.
    pub(super) fn add_snapshot(
        &mut self,
        fetch: impl FnOnce(&mut dyn FnMut(&[u8])) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let mut header = self.header(0);
        let mut entry = self.tar.append_writer(&mut header, SNAPSHOT).map_err(unwritable)?;
        let mut hasher = Hasher::default();
        let mut checksum = Checksum::default();
        let mut written = Ok(());
        fetch(&mut |bytes| {
            hasher.update(bytes);
            checksum.update(bytes);
            if written.is_ok() {
                written = entry.write_all(bytes);
            }
        })?;
        written.and_then(|()| entry.finish()).map_err(unwritable)?;
        self.description.files.insert(SNAPSHOT.to_owned(), hasher.finish());
        checksum.verify()
    }

    /// Takes the files of a tar of the contents of the `certificatesDir`.
    pub(super) fn add_pki(&mut self, tar: &[u8]) -> Result<(), Diagnostic> {
        let copy = |writer: &mut Self| -> io::Result<()> {
            for entry in tar::Archive::new(tar).entries()? {
                let mut entry = entry?;
                let mut bytes = Vec::new();
                let path = entry.path()?.to_string_lossy().into_owned();
                if entry.header().entry_type().is_file() {
                    entry.read_to_end(&mut bytes)?;
                    writer.add(&format!("{PKI}{}", path.trim_start_matches("./")), &bytes)?;
                }
            }
            Ok(())
        };
        copy(self).map_err(unwritable)
    }

    /// Takes the files of the cluster's folder.
    pub(super) fn add_record(&mut self, files: &[(RelPath, Vec<u8>)]) -> Result<(), Diagnostic> {
        let mut files = files.iter();
        files
            .try_for_each(|(path, bytes)| self.add(&format!("{RECORD}{path}"), bytes))
            .map_err(unwritable)
    }

    pub(super) fn finish(mut self) -> Result<W, Diagnostic> {
        let text = serde_json::to_string_pretty(&self.description).map_err(io::Error::from);
        text.and_then(|text| self.add(DESCRIPTION, (text + "\n").as_bytes()))
            .map_err(unwritable)?;
        let mut file = self.tar.into_inner().map_err(unwritable)?;
        file.flush().map_err(unwritable)?;
        Ok(file)
    }

    fn add(&mut self, path: &str, bytes: &[u8]) -> io::Result<()> {
        self.description.files.insert(path.to_owned(), Digest::of(bytes));
        self.tar.append_data(&mut self.header(bytes.len() as u64), path, bytes)
    }

    fn header(&self, size: u64) -> tar::Header {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.description.origin.taken.as_second().unsigned_abs());
        header
    }
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write the backup: {error}"))
}

/// All of a backup but its snapshot.
#[derive(Debug)]
pub(super) struct Contents {
    pub(super) origin: Origin,
    files: ByPath<Vec<u8>>,
}

impl Contents {
    /// A file of the `certificatesDir`.
    pub(super) fn key(&self, name: &str) -> Option<&[u8]> {
        self.files.get(&format!("{PKI}{name}")).map(Vec::as_slice)
    }

    /// The files of the cluster's folder. A backup of the first release has none.
    pub(super) fn record(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files
            .iter()
            .filter_map(|(path, bytes)| Some((path.strip_prefix(RECORD)?, bytes.as_slice())))
    }
}

/// Checks all of a backup, and copies out its snapshot.
pub(super) fn read(file: impl Read, snapshot: &mut dyn Write) -> Result<Contents, Diagnostic> {
    let damaged = |cause: String| {
        Diagnostic::error(format!("the backup is damaged: {cause}"))
            .help("copy it again, or take another")
    };
    let (mut digests, mut texts) =
        unpack(file, snapshot).map_err(|error| damaged(error.to_string()))?;
    let text =
        texts.remove(DESCRIPTION).ok_or_else(|| damaged(format!("it lacks {DESCRIPTION}")))?;
    let unreadable = |error| damaged(format!("{DESCRIPTION}: {error}"));
    let Versioned { version } = serde_json::from_slice(&text).map_err(unreadable)?;
    if version != VERSION {
        let message =
            format!("the backup has format version {version}, and this caulk knows {VERSION}");
        return Err(Diagnostic::error(message).help("use the caulk that wrote it, or a later one"));
    }
    let Description { origin, files, .. } = serde_json::from_slice(&text).map_err(unreadable)?;
    if let Some(path) = [SNAPSHOT, AUTHORITY].into_iter().find(|path| !files.contains_key(*path)) {
        return Err(damaged(format!("{DESCRIPTION} does not list {path}")));
    }
    for (path, expected) in &files {
        if digests.remove(path).as_ref() != Some(expected) {
            return Err(damaged(format!("{path} is missing or has changed")));
        }
    }
    texts.retain(|path, _| files.contains_key(path));
    Ok(Contents { origin, files: texts })
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

type ByPath<T> = BTreeMap<String, T>;

/// The digest of every file, and the bytes of all but the snapshot.
fn unpack(
    file: impl Read,
    snapshot: &mut dyn Write,
) -> io::Result<(ByPath<Digest>, ByPath<Vec<u8>>)> {
    let mut digests = ByPath::new();
    let mut texts = ByPath::new();
    let mut room = MOST_BYTES;
    let mut buffer = vec![0; 1 << 16];
    for entry in tar::Archive::new(file).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.to_string_lossy().into_owned();
        if digests.contains_key(&path) {
            return Err(io::Error::other(format!("it holds {path} twice")));
        }
        let sink: &mut dyn Write = match path.as_str() {
            SNAPSHOT => snapshot,
            _ => {
                let too_large = || io::Error::other("it holds over 1 GiB besides the snapshot");
                room = room.checked_sub(entry.size()).ok_or_else(too_large)?;
                texts.entry(path.clone()).or_default()
            }
        };
        let mut hasher = Hasher::default();
        while let count @ 1.. = entry.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
            sink.write_all(&buffer[..count])?;
        }
        digests.insert(path, hasher.finish());
    }
    Ok((digests, texts))
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    const DESCRIBED: &str = r#"{"cluster": "edge", "clusterId": "1f", "kubernetes": "v1.34.3",
        "settings": "v1:0a", "host": "192.0.2.2", "taken": "2026-01-02T03:04:05Z", "nodes": ["edge-1"]}"#;

    fn snapshot() -> Vec<u8> {
        [b"database".to_vec(), hex::decode(Digest::of(b"database").hex()).unwrap()].concat()
    }

    fn backup(snapshot: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let mut writer =
            Writer::new(io::Cursor::new(Vec::new()), serde_json::from_str(DESCRIBED).unwrap());
        writer.add_snapshot(|sink| {
            snapshot.chunks(7).for_each(sink);
            Ok(())
        })?;
        writer.add(AUTHORITY, b"authority").unwrap();
        Ok(writer.finish()?.into_inner())
    }

    #[test]
    fn what_was_written_is_read() {
        let mut copy = Vec::new();
        let contents = read(backup(&snapshot()).unwrap().as_slice(), &mut copy).unwrap();
        assert_eq!(contents.origin, serde_json::from_str(DESCRIBED).unwrap());
        assert_eq!((copy, contents.key("ca.crt")), (snapshot(), Some(b"authority".as_slice())));
    }

    #[test]
    fn the_description_keeps_its_format() {
        let (_, texts) = unpack(backup(&snapshot()).unwrap().as_slice(), &mut io::sink()).unwrap();
        let mut expected: serde_json::Value = serde_json::from_str(DESCRIBED).unwrap();
        expected["version"] = 1.into();
        expected["files"]["pki/ca.crt"] =
            format!("sha256:{}", Digest::of(b"authority").hex()).into();
        expected["files"]["snapshot.db"] =
            format!("sha256:{}", Digest::of(&snapshot()).hex()).into();
        assert_eq!(serde_json::from_slice(&texts["backup.json"]).ok(), Some(expected));
    }

    #[test]
    fn a_snapshot_that_was_cut_short_is_not_kept() {
        assert!(backup(&snapshot()[..39]).unwrap_err().message.contains("checksum"));
        assert!(backup(b"").is_err());
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let whole = backup(&snapshot()).unwrap();
        for (bytes, expected) in [
            (whole.replace("database", "databass"), "snapshot.db is missing or has changed"),
            (whole.replace("authority", "authoritY"), "pki/ca.crt is missing or has changed"),
            (whole.replace(r#""version": 1"#, r#""version": 2"#), "format version 2"),
            (whole[..2048].to_vec(), "lacks backup.json"),
            (whole[..520].to_vec(), "damaged"),
        ] {
            let error = read(bytes.as_slice(), &mut io::sink()).unwrap_err();
            assert!(error.message.contains(expected), "{error}");
        }
    }
}
