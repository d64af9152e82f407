//! The manifest, which lists the files in a host's pristine copy of an image.
//!
//! It is a header followed by lines of JSON. The last line for a path wins.

use std::collections::BTreeMap;

use caulk_base::RelPath;
use serde::{Deserialize, Serialize};

use crate::error::{HostError, Result};

const HEADER: &str = "caulk-manifest ";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum PathState {
    /// A folder and its mode. With no mode its transfer was unfinished, so it may be missing.
    Folder(Option<u32>),
    /// A regular file, with its mode and SHA-256.
    File(u32, String),
    Link(String),
    /// The transfer of a file with this SHA-256 was begun, and a prefix of it may be there.
    Begun(String),
    /// The path was being written or removed, so anything may be there.
    Unknown,
}

impl PathState {
    /// Whether the two are the same, ignoring their modes.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder(_), Self::Folder(_)) => true,
            (Self::File(_, one), Self::File(_, other)) => one == other,
            _ => self == other,
        }
    }
}

pub(super) type Manifest = BTreeMap<RelPath, PathState>;

/// Returns `None` if the text is not a manifest, in which case nothing is known of the folder.
pub(super) fn parse(text: &str) -> Result<Option<Manifest>> {
    let mut lines = text.lines();
    match lines.next().and_then(|line| line.strip_prefix(HEADER)?.parse::<u32>().ok()) {
        None => Ok(None),
        Some(version) if version > VERSION => Err(HostError::newer_format(version)),
        Some(_) => {
            let mut manifest = Manifest::new();
            // An interrupted transfer can cut a line short. That line's file is then sent again.
            let entries = lines.filter_map(|line| serde_json::from_str::<(RelPath, _)>(line).ok());
            manifest.extend(entries.filter(|(path, _)| !path.is_root()));
            Ok(Some(manifest))
        }
    }
}

pub(super) fn header() -> String {
    format!("{HEADER}{VERSION}\n")
}

pub(super) fn line(path: &RelPath, state: &PathState) -> String {
    format!("{}\n", serde_json::json!([path, state]))
}
