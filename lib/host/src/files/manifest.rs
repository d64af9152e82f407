//! What a host's pristine folder holds: a header, then lines of JSON of which a path's last wins.

use std::collections::BTreeMap;

use caulk_base::RelPath;
use serde::{Deserialize, Serialize};

use crate::error::{HostError, Result};

const HEADER: &str = "caulk-manifest ";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Held {
    /// With no mode, it was on its way: it is a folder, or missing.
    Folder(Option<u32>),
    /// Its mode and SHA-256.
    File(u32, String),
    Link(String),
    /// A file with this SHA-256 was on its way, and its start may be there.
    Begun(String),
    /// It was being written or removed, and may be anything.
    Unknown,
}

impl Held {
    /// Whether the two are the same but for their modes.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder(_), Self::Folder(_)) => true,
            (Self::File(_, one), Self::File(_, other)) => one == other,
            _ => self == other,
        }
    }
}

pub(super) type Manifest = BTreeMap<RelPath, Held>;

/// `None` if the text is no manifest, so that nothing is known of the folder.
pub(super) fn parse(text: &str) -> Result<Option<Manifest>> {
    let mut lines = text.lines();
    match lines.next().and_then(|line| line.strip_prefix(HEADER)?.parse::<u32>().ok()) {
        None => Ok(None),
        Some(version) if version > VERSION => Err(HostError::newer_format(version)),
        Some(_) => {
            let mut manifest = Manifest::new();
            // A broken transfer can cut a line short. What it spoke of is then sent again.
            let entries = lines.filter_map(|line| serde_json::from_str::<(RelPath, _)>(line).ok());
            manifest.extend(entries.filter(|(path, _)| !path.is_root()));
            Ok(Some(manifest))
        }
    }
}

pub(super) fn header() -> String {
    format!("{HEADER}{VERSION}\n")
}

pub(super) fn line(path: &RelPath, held: &Held) -> String {
    format!("{}\n", serde_json::json!([path, held]))
}
