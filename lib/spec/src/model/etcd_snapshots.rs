//! The snapshots of etcd that each master takes on a timer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::duration::needs_unit;
use super::{Duration, Size};
use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct EtcdSnapshots {
    /// The time between two snapshots, which is a minute or more. The default is 6h.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "needs_unit")]
    #[schemars(with = "Option<String>")]
    pub interval: Option<Duration>,
    /// How many each master keeps. The default is 8, and with 0 none is taken.
    #[serde(skip_serializing_if = "is_default")]
    pub keep: Option<u16>,
    /// The most that they take together on each master. The default is 4Gi.
    #[serde(skip_serializing_if = "is_default")]
    pub max_size: Option<Size>,
}

impl EtcdSnapshots {
    pub fn interval(&self) -> std::time::Duration {
        self.interval.map_or(std::time::Duration::from_hours(6), Into::into)
    }

    pub fn keep(&self) -> u16 {
        self.keep.unwrap_or(8)
    }

    pub fn max_bytes(&self) -> u64 {
        self.max_size.as_ref().map_or(4 << 30, Size::bytes)
    }
}
