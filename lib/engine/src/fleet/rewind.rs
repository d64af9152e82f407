//! The record as it was where a host now is, after a snapshot was restored or the power was cut.

use caulk_base::Diagnostic;
use caulk_spec::Record;
use caulk_spec::record::{Event, HostId, Revision, StepKind};

use crate::Cluster;

/// Replays the journals up to the first thing that the host has lost.
pub(super) fn record_at(
    cluster: &Cluster<'_>,
    host: HostId,
    revision: Revision,
) -> Result<Record, Diagnostic> {
    let mut past = cluster.record.before_any_run();
    let mut image_name = None;
    let references = cluster.credentials.references();
    for serial in 1..=revision.serial() {
        for entry in cluster.folder.run_revealed(serial, &references)? {
            if past.revision_after(&entry.event, host).is_some_and(|after| after > revision) {
                return Ok(past);
            }
            // An image that was removed since is known only from the step that copied it.
            match &entry.event {
                Event::Started { key, title, .. } if key.kind == StepKind::Copy => {
                    image_name = title.rsplit(' ').next().and_then(|name| name.parse().ok());
                }
                Event::Succeeded { key, success, .. } => {
                    if let (Some(id), Some(name), Some(digest)) =
                        (&key.image, &image_name, &success.image)
                    {
                        past.pin(id, Clone::clone(name), digest.clone(), false);
                    }
                }
                _ => {}
            }
            past.apply(entry.event);
        }
    }
    Ok(past)
}
