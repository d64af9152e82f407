//! Takes the record back to where a host is, after a snapshot was restored or the power was cut.

use caulk_base::Diagnostic;
use caulk_spec::Record;
use caulk_spec::record::{Event, HostId, Revision, StepKind};

use crate::Cluster;

impl Cluster<'_> {
    pub(super) fn rewind(&mut self, host: HostId, revision: Revision) -> Result<(), Diagnostic> {
        let past = self.record_at(host, revision)?;
        self.record.rewind(host, revision, &past);
        Ok(())
    }

    /// Replays the journals up to the first thing that the host has lost.
    fn record_at(&self, host: HostId, revision: Revision) -> Result<Record, Diagnostic> {
        let mut past = self.record.before_any_run();
        let mut image_name = None;
        let references = self.credentials.references();
        for serial in 1..=revision.serial() {
            for entry in self.folder.run_revealed(serial, &references)? {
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
}
