//! A host's directories and disks that become PersistentVolumes.

use std::num::NonZeroU8;

use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::HostPath;
use crate::is_default;

const UNITS: [(&str, i64); 6] = [
    ("Mi", 1 << 20),
    ("Gi", 1 << 30),
    ("Ti", 1 << 40),
    ("M", 1_000_000),
    ("G", 1_000_000_000),
    ("T", 1_000_000_000_000),
];

/// A directory or a mounted disk that holds local PersistentVolumes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Volume {
    pub path: Spanned<HostPath>,
    /// How many claims it can serve. The default is 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: Option<NonZeroU8>,
    /// The most that each claim may ask for, such as 20Gi. The default is the file system's size.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<Size>,
}

#[derive(JsonSchema)]
#[schemars(untagged, rename = "VolumeOrPath")]
#[expect(dead_code, reason = "it only describes the two spellings to the schema")]
pub(super) enum Written {
    Path(String),
    Whole(Volume),
}

/// A whole number of one of Kubernetes' units.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Size(String);

impl Volume {
    /// Each PersistentVolume is a directory below the path. So no Pod gets the files that the host
    /// has there, and none starts on an empty mount point when the disk is missing.
    pub fn directories(&self) -> impl Iterator<Item = String> {
        let count = self.count.map_or(1, NonZeroU8::get);
        (1..=count).map(|number| format!("{}/caulk-volumes/{number}", self.path))
    }
}

impl Size {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.0).unwrap_or_default()
    }
}

fn bytes_of(text: &str) -> Option<u64> {
    let (amount, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let amount = amount.parse::<u32>().ok().filter(|amount| *amount > 0)?;
    let (_, bytes) = UNITS.into_iter().find(|(name, _)| *name == unit)?;
    i64::from(amount).checked_mul(bytes).map(i64::unsigned_abs)
}

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if bytes_of(&text).is_some() {
            return Ok(Self(text));
        }
        Err(format!("`{text}` is no size; write a whole number and Mi, Gi or Ti, such as 20Gi"))
    }
}
