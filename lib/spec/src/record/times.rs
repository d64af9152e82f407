//! The time that templates see, which stands still so that planning twice gives the same bytes.
//!
//! One time for the cluster's whole life would not do: a certificate that a template makes for a
//! new image or a new host, years later, would have expired before it was written.

use std::collections::BTreeMap;

use caulk_image::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{HostId, Record};
use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateTimes {
    /// By entry id.
    #[serde(skip_serializing_if = "is_default")]
    images: BTreeMap<String, ImageTime>,
    /// When each host was first planned for.
    #[serde(skip_serializing_if = "is_default")]
    hosts: BTreeMap<HostId, Timestamp>,
    /// What [`caulk_template::Draws`] gave the lines of the last Clusterfile that asked.
    #[serde(skip_serializing_if = "is_default")]
    pub clusterfile: BTreeMap<String, Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ImageTime {
    digest: Digest,
    /// The number of the `run` that set it, so that resuming that run does not set it again.
    #[serde(default, skip_serializing_if = "is_default")]
    run: Option<u64>,
    time: Timestamp,
}

impl Record {
    /// Gives `now` to each new host and each new version of an image. With `renews`, each image
    /// that is being run again gets it too.
    pub fn set_template_times(&mut self, now: Timestamp, renews: bool) {
        let TemplateTimes { images, hosts, .. } = &mut self.template_times;
        images.retain(|id, _| self.images.contains_key(id));
        for (id, image) in &self.images {
            let run = image.rerun.as_ref().map(|rerun| rerun.since);
            let is_current = |old: &ImageTime| {
                old.digest == image.digest && !(renews && run.is_some() && old.run != run)
            };
            if !images.get(id).is_some_and(is_current) {
                images
                    .insert(id.clone(), ImageTime { digest: image.digest.clone(), run, time: now });
            }
        }
        *hosts = self.hosts.keys().map(|id| (*id, *hosts.get(id).unwrap_or(&now))).collect();
    }
}

impl TemplateTimes {
    pub(super) fn without_hosts(&self) -> Self {
        Self { hosts: BTreeMap::new(), ..self.clone() }
    }

    /// Gives an entry the time that it had, so that its templates give the bytes that they gave.
    pub fn return_to(&mut self, earlier: &Self, entry: &str) {
        if let Some(time) = earlier.images.get(entry) {
            self.images.insert(entry.to_owned(), time.clone());
        }
    }

    /// For an entry's templates, or with `host`, for those that are rendered for that host alone.
    pub fn of(&self, entry: &str, host: Option<HostId>) -> Option<Timestamp> {
        let of_host = host.and_then(|host| self.hosts.get(&host)).copied();
        self.images.get(entry).map(|image| image.time).max(of_host)
    }
}
