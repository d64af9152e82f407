//! Files that carry the version of their format.

use std::path::Path;

use caulk_base::{Code, Diagnostic, atomic};
use caulk_spec::StoredReferences;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{PRIVATE_FILE, failure, unless_absent};

/// Version 2 only adds fields to version 1, but an older caulk that ignored them could delete
/// objects that it did not create.
pub(super) const VERSION: u32 = 2;

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Json,
    Yaml,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) version: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    content: T,
}

impl Syntax {
    pub(super) fn parse<T: DeserializeOwned>(
        self,
        bytes: &[u8],
        path: &Path,
    ) -> Result<T, Diagnostic> {
        let parsed = match self {
            Self::Json => serde_json::from_slice(bytes).map_err(|error| error.to_string()),
            Self::Yaml => serde_yaml::from_slice(bytes).map_err(|error| error.to_string()),
        };
        parsed.map_err(|error| {
            Diagnostic::coded(
                Code::RecordUnreadable,
                format!("{} is damaged: {error}", path.display()),
            )
            .help("restore it from a backup; caulk has changed nothing")
        })
    }
}

/// Parses JSON that was written with references in place of secrets.
pub(super) fn revealed<T: DeserializeOwned>(
    bytes: &[u8],
    path: &Path,
    references: &StoredReferences,
) -> Result<T, Diagnostic> {
    if references.is_empty() {
        return Syntax::Json.parse(bytes, path);
    }
    let mut value = Syntax::Json.parse(bytes, path)?;
    references.reveal(&mut value);
    Syntax::Json.parse(value.to_string().as_bytes(), path)
}

/// Serialises `content` with references in place of secrets.
pub(super) fn concealing(
    content: &impl Serialize,
    references: &StoredReferences,
) -> Result<serde_json::Value, Diagnostic> {
    let mut value = serde_json::to_value(content).map_err(|error| failure(error.into()))?;
    if !references.is_empty() {
        references.conceal(&mut value);
    }
    Ok(value)
}

impl Header {
    pub(super) fn check(&self, path: &Path) -> Result<(), Diagnostic> {
        if (1..=VERSION).contains(&self.version) {
            return Ok(());
        }
        let message = format!(
            "{} has format version {}, and this caulk knows {VERSION}",
            path.display(),
            self.version
        );
        Err(Diagnostic::coded(Code::RecordUnreadable, message)
            .help("use the caulk that wrote it, or a later one"))
    }
}

pub(super) fn read<T: DeserializeOwned>(
    path: &Path,
    syntax: Syntax,
) -> Result<Option<T>, Diagnostic> {
    let Some(bytes) = unless_absent(fs_err::read(path))? else { return Ok(None) };
    syntax.parse::<Header>(&bytes, path)?.check(path)?;
    Ok(Some(syntax.parse::<Envelope<T>>(&bytes, path)?.content))
}

pub(super) fn read_revealed<T: DeserializeOwned>(
    path: &Path,
    references: &StoredReferences,
) -> Result<Option<T>, Diagnostic> {
    let Some(bytes) = unless_absent(fs_err::read(path))? else { return Ok(None) };
    Syntax::Json.parse::<Header>(&bytes, path)?.check(path)?;
    Ok(Some(revealed::<Envelope<T>>(&bytes, path, references)?.content))
}

pub(super) fn write(
    path: &Path,
    content: &impl Serialize,
    syntax: Syntax,
) -> Result<(), Diagnostic> {
    atomic::write(path, text(content, syntax)?.as_bytes(), PRIVATE_FILE).map_err(failure)
}

pub(super) fn text(content: &impl Serialize, syntax: Syntax) -> Result<String, Diagnostic> {
    let envelope = Envelope { version: VERSION, content };
    let text = match syntax {
        Syntax::Json => serde_json::to_string_pretty(&envelope)
            .map(|json| json + "\n")
            .map_err(std::io::Error::other),
        Syntax::Yaml => serde_yaml::to_string(&envelope).map_err(std::io::Error::other),
    };
    text.map_err(failure)
}
