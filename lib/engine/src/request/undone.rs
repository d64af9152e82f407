//! The applications whose work a restore takes out of etcd.

use std::collections::{BTreeSet, HashSet};

use caulk_base::Diagnostic;
use caulk_spec::record::{Event, StepKey, StepKind};
use jiff::Timestamp;

use super::Editor;

impl Editor<'_> {
    /// The launches and commands that have succeeded since `taken`. A bare snapshot has no time, so
    /// there it is every launch that caulk can repeat without harm.
    pub(super) fn steps_undone_by(
        &self,
        taken: Option<Timestamp>,
    ) -> Result<Vec<StepKey>, Diagnostic> {
        let of_cluster = self.record.steps.iter().filter(|(key, _)| {
            key.host.is_none() && matches!(key.kind, StepKind::Run | StepKind::Launch)
        });
        let done: Vec<(&StepKey, u64)> =
            of_cluster.filter_map(|(key, it)| Some((key, it.success.as_ref()?.serial))).collect();
        let mut later = HashSet::new();
        if let Some(taken) = taken {
            for serial in done.iter().map(|(_, serial)| *serial).collect::<BTreeSet<_>>() {
                for entry in self.folder.run(serial)? {
                    // The backup's time is in whole seconds.
                    if let Event::Succeeded { key, .. } = entry.event
                        && entry.time.as_second() > taken.as_second()
                    {
                        later.insert(key);
                    }
                }
            }
        } else {
            let is_repeatable = |kind: &String| !["cmds", "shell"].contains(&kind.as_str());
            let apps = self.record.apps.iter().filter(|app| app.launch.iter().all(is_repeatable));
            later.extend(apps.map(|app| StepKey::of_app(StepKind::Launch, &app.image, &app.name)));
        }
        Ok(done.into_iter().map(|(key, _)| key.clone()).filter(|key| later.contains(key)).collect())
    }
}
