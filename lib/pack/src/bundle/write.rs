//! Writes a bundle. The same contents and key give the same bytes.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use caulk_oci::{Blobs, Compression, Verified, archive};

use super::table::{BLOB_FOLDER, CHECKSUMS, File, SBOM, SIGNATURE, TABLE, Table};
use super::{Binary, SecretKey, Since, Syft, sbom, tar};

/// A table, and where to read each of its files.
pub struct Draft<'a> {
    table: Table,
    sources: Vec<Source>,
    blobs: &'a Blobs,
}

enum Source {
    Bytes(Vec<u8>),
    Disk(PathBuf),
    Store,
}

impl<'a> Draft<'a> {
    pub(super) fn new(table: Table, blobs: &'a Blobs) -> Self {
        Self { table, sources: Vec::new(), blobs }
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    pub(super) fn add_bytes(&mut self, path: &str, bytes: Vec<u8>) {
        let file =
            File { path: path.to_owned(), digest: Digest::of(&bytes), size: bytes.len() as u64 };
        self.add(file, Source::Bytes(bytes));
    }

    pub(super) fn add_binary(
        &mut self,
        binary: Binary,
        since: Option<&Since>,
    ) -> Result<(), Diagnostic> {
        match binary.describe()? {
            file if since.is_some_and(|it| it.has_binary(&file)) => {
                self.table.omitted_files.push(file)
            }
            file => self.add(file, Source::Disk(binary.file)),
        }
        Ok(())
    }

    /// Adds the bill of materials of all that has been added. With `syft`, it has each image's
    /// packages.
    pub fn add_sbom(&mut self, syft: Option<&Syft<'_>>) -> Result<(), Diagnostic> {
        let json = sbom::describe(&self.table, self.blobs, syft)?.to_string();
        self.blobs.limits().file_bytes.check(json.len()).map_err(|error| error.context(SBOM))?;
        self.add_bytes(SBOM, json.into_bytes());
        Ok(())
    }

    /// Adds the images as an OCI layout, which `caulk load` and skopeo can read too.
    pub(super) fn add_layout(&mut self, blobs: BTreeMap<Digest, u64>) -> Result<(), Diagnostic> {
        let images =
            self.table.images.iter().map(|it| (it.name.clone(), it.digest.clone())).collect();
        for (path, bytes) in archive::Contents::of(self.blobs, &images)?.layout_files()? {
            self.add_bytes(path, bytes);
        }
        for (digest, size) in blobs {
            self.add(
                File { path: format!("{BLOB_FOLDER}{}", digest.hex()), digest, size },
                Source::Store,
            );
        }
        Ok(())
    }

    /// Writes the bundle, and checks each file against its digest on the way.
    pub fn write(
        &self,
        key: Option<&SecretKey>,
        output: impl Write,
        compression: Compression,
    ) -> Result<(), Diagnostic> {
        let table =
            Table { signer: key.map(SecretKey::public_hex).transpose()?, ..self.table.clone() };
        let json = serde_json::to_vec_pretty(&table)
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        let checksums = table.checksums(&Digest::of(&json)).into_bytes();
        let signature = key.map(|key| key.sign(&checksums)).transpose()?.map(|it| (SIGNATURE, it));
        let written = compression.encode(output, |output| {
            let mut tar = tar::Writer(output);
            for (path, bytes) in
                [(TABLE, json), (CHECKSUMS, checksums)].into_iter().chain(signature)
            {
                tar.member(path, bytes.len() as u64, &bytes[..])?;
            }
            for (file, source) in table.files.iter().zip(&self.sources) {
                let content =
                    Verified::new(self.open(file, source)?, file.digest.clone(), file.size);
                tar.member(&file.path, file.size, content)?;
            }
            tar.finish()
        });
        written.map_err(|error| error.downcast().unwrap_or_else(Diagnostic::from_io))
    }

    fn add(&mut self, file: File, source: Source) {
        self.table.files.push(file);
        self.sources.push(source);
    }

    fn open<'s>(&self, file: &File, source: &'s Source) -> io::Result<Box<dyn Read + 's>> {
        Ok(match source {
            Source::Bytes(bytes) => Box::new(&bytes[..]),
            Source::Disk(path) => Box::new(fs_err::File::open(path)?),
            Source::Store => {
                Box::new(self.blobs.open_unverified(&file.digest).map_err(io::Error::other)?)
            }
        })
    }
}
