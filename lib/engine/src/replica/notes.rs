//! What hosts have noted beside their jobs, which the masters' copy of a journal does not have yet.
//!
//! A note starts with a heading that says where in which journal it belongs. The rest is the lines
//! that its task has added to the journal since the job before.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_host::{Host, HostError};
use caulk_plan::Fact;
use caulk_spec::StoredReferences;
use caulk_spec::record::{Event, HostId, RunId};

use crate::Cluster;
use crate::fleet::{Fleet, Loss};
use crate::storage::{Draft, noted_entries};

/// The journal's lines that the host has noted under the heading, in their order.
fn read(host: &mut Host, jobs: &str, heading: &str) -> Result<String, HostError> {
    let mut notes = host.job_notes(jobs, heading)?;
    notes.sort_by_cached_key(|(job, _)| {
        job.split(['-', '.'])
            .take(3)
            .map(|number| number.parse().ok())
            .collect::<Vec<Option<u64>>>()
    });
    // A note may repeat lines of an earlier one, and a full disk may have cut its last line short.
    let mut seen = HashSet::new();
    let lines = notes.iter().flat_map(|(_, note)| note.split_inclusive('\n').skip(1));
    Ok(lines.filter(|line| line.ends_with('\n') && seen.insert(*line)).collect())
}

impl Fleet {
    /// Adds to the draft what the hosts have noted of the step that an unfinished run was in.
    /// Returns each host that is away, with the heading to look for when it is back.
    pub(super) fn add_notes(
        &mut self,
        cluster: &Cluster<'_>,
        draft: &Draft,
    ) -> Result<Vec<(HostId, String)>, Diagnostic> {
        let Some(heading) = draft.open_heading()? else { return Ok(Vec::new()) };
        let jobs = cluster.layout().jobs();
        let hosts = &cluster.record.hosts;
        let mut away: HashSet<HostId> = hosts.keys().copied().collect();
        let all = hosts.keys().copied().collect();
        for (id, lines) in self.ask(&all, |_, host| read(host, &jobs, &heading)) {
            draft.add_lines(&lines.map_err(|it| Diagnostic::from(it).context(&hosts[&id]))?)?;
            away.remove(&id);
        }
        Ok(away.into_iter().map(|id| (id, heading.clone())).collect())
    }

    /// Reads the notes of the hosts that were away during `adopt`, and are back.
    pub(crate) fn read_unread_notes(&mut self, cluster: &Cluster<'_>) -> Result<(), Diagnostic> {
        let jobs = cluster.layout().jobs();
        let hosts = &cluster.record.hosts;
        let due = hosts.iter().filter(|(_, host)| !host.unread_notes.is_empty()).map(|(id, _)| *id);
        let answers = self.ask(&due.collect(), |id, host| {
            let notes = |heading: &String| Ok((serial_of(heading), read(host, &jobs, heading)?));
            hosts[&id].unread_notes.iter().map(notes).collect::<Result<Vec<_>, HostError>>()
        });
        for (id, answer) in answers {
            match answer {
                Ok(notes) => {
                    let references = cluster.credentials.references();
                    let mut runs = Vec::new();
                    for (serial, lines) in notes {
                        runs.push((serial, events(&lines, &references)?));
                    }
                    self.observed.facts.push(Fact::Notes(id, runs));
                }
                Err(error) => self.lose(id, Loss::from(error).of(&cluster.record.hosts[&id])),
            }
        }
        Ok(())
    }
}

fn serial_of(heading: &str) -> u64 {
    RunId::at_start_of(heading).map_or(0, |run| run.serial)
}

fn events(lines: &str, references: &StoredReferences) -> Result<Vec<Event>, Diagnostic> {
    Ok(noted_entries(lines, references)?.into_iter().map(|entry| entry.event).collect())
}
