//! Reads a bundle in one pass. No path in the bundle is ever used as a path on disk.

use std::collections::BTreeMap;
use std::io::{self, Read};

use caulk_base::{Diagnostic, Limit, Limits};
use caulk_image::{Digest, Platform};
use caulk_oci::archive::check_layers;
use caulk_oci::{Compression, Store, Transaction, Verified};
use serde_json::Value;

use super::table::{
    CHECKSUMS, CLUSTERFILE, File, INPUT_FOLDER, SBOM, SIGNATURE, TABLE, checksum_line,
};
use super::{Inputs, Parts, Signer, Table, damaged, is_damage, sbom, tar};

/// A bundle whose table and signature have been read and found sound.
pub struct Bundle<'a> {
    /// The digest of its table of contents, which identifies the whole bundle.
    pub id: Digest,
    pub table: Table,
    /// Who signed the bundle. Anybody can sign, so this must be compared with a known key.
    pub signer: Option<Signer>,
    rest: tar::Reader<Box<dyn Read + 'a>>,
    parts: Option<Parts>,
    limits: Limits,
}

pub struct Unpacked {
    pub clusterfile: Vec<u8>,
    pub inputs: Inputs,
}

impl<'a> Bundle<'a> {
    /// Whether the bytes start as a bundle's do, sound or not.
    pub fn is_start(start: &[u8]) -> bool {
        start.starts_with(TABLE.as_bytes()) || Compression::detect(start) != Ok(Compression::None)
    }

    /// Opens a bundle in parts, where `reader` gives the bytes of `parts`.
    pub fn open_parts(
        reader: impl Read + 'a,
        parts: Parts,
        limits: Limits,
    ) -> Result<Self, Diagnostic> {
        let bundle = Self::open(reader, limits).map_err(|error| blame(error, Some(&parts)))?;
        Ok(Self { parts: Some(parts), ..bundle })
    }

    pub fn open(reader: impl Read + 'a, limits: Limits) -> Result<Self, Diagnostic> {
        let (_, mut plain) = Compression::decode(reader).map_err(Diagnostic::from_io)?;
        let mut start = Vec::new();
        (&mut plain).take(TABLE.len() as u64).read_to_end(&mut start).map_err(tar::unreadable)?;
        if start != TABLE.as_bytes() {
            return Err(Diagnostic::error("it is no bundle, or its start is damaged").help(
                "make one with `caulk bundle create`; an archive of images is for `caulk load`",
            ));
        }
        let mut rest = tar::Reader(Box::new(io::Cursor::new(start).chain(plain)) as Box<dyn Read>);
        let json = rest.small_member(TABLE, limits.file_bytes)?;
        let id = Digest::of(&json);
        let checksums = rest.small_member(CHECKSUMS, limits.file_bytes)?;
        let mismatch = || damaged(format!("{TABLE} does not match {CHECKSUMS}"));
        // The checksum is verified before the table is parsed, so that damage is never taken for a
        // newer format.
        if !checksums.starts_with(checksum_line(&id, TABLE).as_bytes()) {
            return Err(mismatch());
        }
        let table = Table::parse(&json)?;
        if checksums != table.checksums(&id).as_bytes() {
            return Err(mismatch());
        }
        let signer = table.signer.as_ref().map(|key| {
            Signer::of_signature(key, &checksums, &rest.small_member(SIGNATURE, limits.file_bytes)?)
        });
        Ok(Self { id, signer: signer.transpose()?, table, rest, parts: None, limits })
    }

    pub fn require_signer(&self, trusted: &Signer) -> Result<(), Diagnostic> {
        let problem = match &self.signer {
            Some(signer) if signer == trusted => return Ok(()),
            Some(signer) => format!("it is signed by {signer}, not by {trusted}"),
            None => "it is not signed".to_owned(),
        };
        Err(Diagnostic::error(problem).help("check the key, and where the bundle came from"))
    }

    /// Reads the bundle to its end, and checks every byte.
    pub fn verify(self) -> Result<(), Diagnostic> {
        self.read_files(discard)
    }

    /// Verifies the bundle, and returns its bill of materials. One that was made without it is
    /// unpacked beside `store` to be looked at.
    pub fn sbom(
        self,
        store: impl FnOnce() -> Result<Store, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let (id, table, limit) = (self.id.clone(), self.table.clone(), self.limits.file_bytes);
        let mut bom = if table.files.iter().any(|file| file.path == SBOM) {
            let mut json = Vec::new();
            self.read_files(|file, content| match file.path.as_str() {
                SBOM => read_text(file, content, limit, &mut json),
                _ => discard(file, content),
            })?;
            serde_json::from_slice(&json)
                .map_err(|error| Diagnostic::error(format!("its {SBOM} is malformed: {error}")))?
        } else {
            let mut scratch = store()?.begin()?;
            self.stage(&mut scratch)?;
            sbom::describe(&table, scratch.blobs(), None)?
        };
        sbom::identify(&mut bom, &id);
        Ok(bom)
    }

    /// Like [`Self::stage`], but also gives the images their names.
    pub fn unpack(self, transaction: &mut Transaction) -> Result<Unpacked, Diagnostic> {
        let images = self.table.images.clone();
        let unpacked = self.stage(transaction)?;
        images.iter().for_each(|image| transaction.set_name(&image.name, &image.digest));
        Ok(unpacked)
    }

    /// Verifies the bundle while staging its images and its caulk binaries for other platforms. The
    /// caller commits.
    pub fn stage(self, transaction: &mut Transaction) -> Result<Unpacked, Diagnostic> {
        self.table.require_omitted(&transaction.preview()?)?;
        let table = self.table.clone();
        let limit = self.limits.file_bytes;
        let mut texts = BTreeMap::new();
        self.read_files(|file, content| {
            if file.is_blob() {
                let mut writer = transaction.writer()?;
                tar::copy(content, file.size, &mut writer).map_err(tar::unreadable)?;
                let is_intact = writer.finish("")?.digest == file.digest;
                if is_intact {
                    Ok(())
                } else {
                    Err(damaged(format!("{} has other bytes", file.path)))
                }
            } else if file.path == CLUSTERFILE || file.path.starts_with(INPUT_FOLDER) {
                read_text(file, content, limit, texts.entry(file.path.clone()).or_default())
            } else if let Some(other) =
                file.binary_platform().filter(|it| *it != Platform::native())
            {
                copy_checked(file, content, &mut transaction.binary(other)?)
            } else {
                discard(file, content)
            }
        })?;
        for image in &table.images {
            let blobs = transaction.blobs();
            let checked =
                blobs.closure(&image.digest).and_then(|_| check_layers(blobs, &image.digest));
            checked.map_err(|error| error.context(&image.name))?;
        }
        let text = |path: &str| {
            texts.get(path).cloned().ok_or_else(|| damaged(format!("it lacks {path}")))
        };
        let inputs = table
            .inputs
            .iter()
            .map(|it| Ok((it.url.clone(), text(&format!("{INPUT_FOLDER}{}", it.digest.hex()))?)));
        Ok(Unpacked {
            clusterfile: text(CLUSTERFILE)?,
            inputs: Inputs(inputs.collect::<Result<_, Diagnostic>>()?),
        })
    }

    fn read_files(
        mut self,
        mut read: impl FnMut(&File, &mut dyn Read) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let parts = self.parts.as_ref();
        let members = self.table.files.iter().try_for_each(|file| {
            parts.inspect(|parts| parts.mark_checked());
            self.rest.member(&file.path, file.size, |content| read(file, content))
        });
        members.and_then(|()| self.rest.finish(parts)).map_err(|error| blame(error, parts))
    }
}

fn blame(error: Diagnostic, parts: Option<&Parts>) -> Diagnostic {
    match parts {
        Some(parts) if is_damage(&error) => parts.blame(error),
        _ => error,
    }
}

fn read_text(
    file: &File,
    content: &mut dyn Read,
    limit: Limit,
    text: &mut Vec<u8>,
) -> Result<(), Diagnostic> {
    limit
        .check(usize::try_from(file.size).unwrap_or(usize::MAX))
        .map_err(|it| it.context(&file.path))?;
    copy_checked(file, content, text)
}

fn discard(file: &File, content: &mut dyn Read) -> Result<(), Diagnostic> {
    copy_checked(file, content, &mut io::sink())
}

fn copy_checked(
    file: &File,
    content: &mut dyn Read,
    output: &mut impl io::Write,
) -> Result<(), Diagnostic> {
    let content = Verified::new(content, file.digest.clone(), file.size);
    tar::copy(content, file.size, output)
        .map_err(|error| tar::unreadable(error).context(&file.path))
}
