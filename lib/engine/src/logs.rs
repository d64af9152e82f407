//! `logs`: the output that hosts keep of a run, as far as it can be shown without a secret.
//!
//! The operator who sees a line to its end takes its secrets out of that output, and says so in the
//! journal. Any other output is shown only by an operator who knows the secrets that the run had.

use std::collections::{BTreeMap, HashMap};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{Host, JobOutput};
use caulk_secrets::Mask;
use caulk_spec::record::{Event, Fingerprint, HostId, StepKey, StepKind};
use caulk_spec::{Env, Record, mask, require_secret};

use crate::adhoc::{choose, on_hosts};
use crate::report::require_run;
use crate::storage::Folder;
use crate::{Cluster, HostChoice, Observer, Progress, Secrets, Stream};

struct Line {
    text: String,
    job: String,
    /// Whether this machine knows each secret that the line may have printed.
    has_known_secrets: bool,
}

/// Replays the output of a run, by default the latest, from the hosts that keep it.
pub fn logs(
    cluster: &Cluster<'_>,
    serial: Option<u64>,
    choice: &HostChoice,
    observer: &dyn Observer,
) -> Result<(), Diagnostics> {
    let chosen = choose(&cluster.record, choice)?;
    let layout = cluster.layout();
    let serial = serial.unwrap_or(cluster.record.serial);
    require_run(&cluster.record, serial)?;
    let journals =
        Journals { record: &cluster.record, folder: &cluster.folder, secrets: cluster.secrets() };
    let mut lines = journals.lines_of(&journals.events(serial)?);
    lines.retain(|host, _| chosen.contains(host));
    let checked = journals.checked_bytes(serial, lines.values().flatten())?;
    on_hosts(cluster, &lines.keys().copied().collect(), observer, |id, host, name| {
        lines[&id].iter().try_for_each(|line| {
            observer.progress(Progress::Line { host: name, text: &line.text });
            let most = match line.has_known_secrets {
                true => u64::MAX,
                false => checked.get(&line.job).copied().unwrap_or(0),
            };
            replay(host, name, &layout.job(&line.job), most, observer)
        })
    })
}

/// Tells from the journals how much of each line's output may be shown.
struct Journals<'a> {
    record: &'a Record,
    folder: &'a Folder,
    secrets: Secrets<'a>,
}

impl Journals<'_> {
    fn events(&self, serial: u64) -> Result<Vec<Event>, Diagnostic> {
        Ok(self.folder.run(serial)?.into_iter().map(|entry| entry.event).collect())
    }

    fn lines_of(&self, run: &[Event]) -> BTreeMap<HostId, Vec<Line>> {
        let secrets = run.iter().find_map(|event| match event {
            Event::Began { secrets, .. } => secrets.as_ref(),
            _ => None,
        });
        let had_none = secrets.map_or_else(|| self.seems_to_have_had_none(run), String::is_empty);
        let knows_them = match secrets {
            Some(digest) => *digest == self.secrets.digest(&Env::default()),
            None => self.record.spec.reference_to_secret().is_none() && self.is_unchanged(run),
        };
        let mut hosts = HashMap::new();
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        for event in run {
            match event {
                Event::Started { key, attempt, .. } => _ = hosts.insert(key, attempt.host),
                Event::LineStarted { key, text, job, .. } if hosts.contains_key(key) => {
                    let has_known_secrets = had_none || (knows_them && self.knows_own_env(key));
                    let line = Line { text: text.clone(), job: job.clone(), has_known_secrets };
                    lines.entry(hosts[key]).or_default().push(line);
                }
                _ => {}
            }
        }
        lines
    }

    /// An app is deleted with the env that it was launched with, which the Spec may no longer have.
    fn knows_own_env(&self, key: &StepKey) -> bool {
        let app = self.record.installed_for(key);
        key.kind != StepKind::Delete
            || app.is_some_and(|app| app.env.assignments().all(|it| require_secret(&it).is_ok()))
    }

    /// For a journal of the first release, which does not say whether its run had secrets.
    fn seems_to_have_had_none(&self, run: &[Event]) -> bool {
        let typed = Mask::default();
        mask::add_spec(&typed, &self.record.spec);
        let has_reference = |event: &Event| match event {
            Event::Placed { app: Some(app), .. } => {
                mask::add_env(&typed, &app.env);
                app.env.assignments().any(|it| require_secret(&it).is_err())
            }
            _ => false,
        };
        !run.iter().any(has_reference)
            && typed.is_empty()
            && self.secrets.credentials.concealed.is_empty()
            && self.record.spec.reference_to_secret().is_none()
            && !self.had_once_values(run)
    }

    /// For such a journal too: whether its steps had the very inputs that the record has for them.
    fn is_unchanged(&self, run: &[Event]) -> bool {
        let mut unfinished: HashMap<&StepKey, &Fingerprint> = HashMap::new();
        for event in run {
            match event {
                Event::Started { key, attempt, .. } => {
                    unfinished.insert(key, &attempt.fingerprint);
                }
                Event::Succeeded { key, success, .. } => {
                    unfinished.remove(key);
                    let now = self.record.success(key).map(|now| &now.fingerprint);
                    if has_env_in_fingerprint(key) && now != Some(&success.fingerprint) {
                        return false;
                    }
                }
                _ => {}
            }
        }
        let is_same = |(key, then): (&StepKey, &Fingerprint)| {
            self.record.attempt(key).is_some_and(|now| now.fingerprint == *then)
        };
        unfinished.into_iter().all(is_same) && !self.had_once_values(run)
    }

    /// Only an attempt's fingerprint covers them. Kubernetes' built-in env makes the two differ too,
    /// so there it cannot be told.
    fn had_once_values(&self, run: &[Event]) -> bool {
        let mut attempts = HashMap::new();
        let differs = |event: &'_ Event| match event {
            Event::Started { key, attempt, .. } => {
                attempts.insert(key.clone(), attempt.fingerprint.clone());
                false
            }
            Event::Succeeded { key, success, .. } if key.kind == StepKind::Run => {
                attempts.get(key) != Some(&success.fingerprint)
            }
            _ => false,
        };
        self.record.kubernetes.is_none() && run.iter().any(differs)
    }

    /// By job, for the lines that need it. A later run may have seen a line to its end.
    fn checked_bytes<'l>(
        &self,
        serial: u64,
        lines: impl Iterator<Item = &'l Line>,
    ) -> Result<HashMap<String, u64>, Diagnostic> {
        let mut wanted: std::collections::HashSet<&str> =
            lines.filter(|line| !line.has_known_secrets).map(|line| line.job.as_str()).collect();
        let mut checked = HashMap::new();
        for serial in serial..=self.record.serial {
            if wanted.is_empty() {
                break;
            }
            for event in self.events(serial)? {
                if let Event::OutputChecked { job, bytes } = event
                    && wanted.remove(job.as_str())
                {
                    checked.insert(job, bytes);
                }
            }
        }
        Ok(checked)
    }
}

fn has_env_in_fingerprint(key: &StepKey) -> bool {
    matches!(key.kind, StepKind::Copy | StepKind::Run | StepKind::Launch)
}

/// Shows the first `most` bytes of the output of the job in `folder`.
fn replay(
    host: &mut Host,
    name: &str,
    folder: &str,
    most: u64,
    observer: &dyn Observer,
) -> Result<(), Diagnostic> {
    let mut length = 0_u64;
    let mut show = |bytes: &[u8]| {
        let room = usize::try_from(most.saturating_sub(length)).unwrap_or(usize::MAX);
        length += bytes.len() as u64;
        let bytes = &bytes[..bytes.len().min(room)];
        observer.progress(Progress::Output { host: name, stream: Stream::Out, bytes });
    };
    let remark = |text: &str| observer.progress(Progress::Remark { host: name, text });
    match host.job_output(folder, &mut show)? {
        JobOutput::Whole => {}
        JobOutput::End => remark("to save room, the host has not kept all of this line's output"),
        JobOutput::None => remark("the host has no output for this line"),
    }
    if length > most {
        remark(&format!(
            "{} bytes of output are left out, since they may hold a secret that this machine does \
             not know; root can read them in {folder}/output",
            length - most
        ));
    }
    Ok(())
}
