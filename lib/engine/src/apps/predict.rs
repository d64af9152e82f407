//! Predicts which data a plan's launches and deletions would destroy, and lists it in the plan.

use std::collections::HashSet;
use std::io::Read;

use caulk_base::{Diagnostic, RelPath};
use caulk_host::{Place, ScratchFile};
use caulk_image::{FileKind, Platform};
use caulk_objects::live::data_kind;
use caulk_plan::{Effect, Line, Placement, Removal, Task, Upgrade};
use caulk_spec::record::Created;

use super::Result;
use super::api::{Access, Api};
use super::departures::loss;
use super::identity::{RecordedObjects, Slot};
use super::ledger::Ledger;
use super::releases::{Installed, Rendered};
use super::review::Review;
use super::survey::Survey;
use crate::catalog::StoreCatalog;
use crate::{Mode, Observer, Proposal};

/// What planning has found out about Kubernetes, which the executor starts from.
#[derive(Default)]
pub(crate) struct Prediction {
    pub(crate) ledger: Ledger,
    pub(super) survey: Survey,
}

/// A task that runs helm or deletes objects, with what is known of its releases.
struct DryRun<'a> {
    task: &'a Task,
    access: Access,
    /// Each `helm upgrade`, with its line number and its installed release. Finished lines are
    /// included, because their releases hold objects too.
    upgrades: Vec<(usize, &'a Upgrade, Option<Installed>)>,
    rendered: Vec<Rendered>,
}

impl Prediction {
    /// Whether the API server of that slot did not answer, which the user has been told.
    pub(crate) fn is_silent(&self, slot: &Slot) -> bool {
        self.survey.silent.contains(&slot.name)
    }

    pub(crate) fn recorded_objects(&self, slot: &Slot) -> Option<&RecordedObjects> {
        self.survey.recorded_objects.get(&slot.name)
    }
}

impl Proposal<'_> {
    /// Adds the data that would be destroyed to the plan's removals. Where the cluster cannot be
    /// queried, the prediction comes from the record. It fails for a chart that must not be applied.
    pub(crate) fn predict_losses(
        &mut self,
        mode: Mode,
        observer: &dyn Observer,
    ) -> std::result::Result<(), Diagnostic> {
        let runs_kubernetes = self.runs_kubernetes();
        let Self { cluster, plan, fleet, catalog, prediction, .. } = self;
        let record = &cluster.record;
        let limits = &cluster.context.limits;
        let mut ledger = Ledger::new(record, &plan.holds);
        ledger.refuses_network_policy =
            plan.kubernetes.as_ref().is_some_and(|it| it.refuses_network_policy);
        let is_risky = |task: &&Task| {
            let mut lines = task.remaining_lines().iter();
            lines.any(|line| line.effect.uses_helm() || removes(line))
        };
        let mut dry_runs = Vec::new();
        let mut unseen = Vec::new();
        for task in plan.tasks().filter(is_risky) {
            let slot = Slot::of(record, &task.key, &task.env, runs_kubernetes);
            let is_silent = slot.is_some_and(|slot| prediction.survey.silent.contains(&slot.name));
            let host = fleet.host(task.host()).filter(|_| mode == Mode::Online && !is_silent);
            let begun = host.map(|host| {
                let access = Access::of_task(host, task, limits)?;
                DryRun::begin(task, &mut Api { host, access: &access, limits })
            });
            match begun {
                Some(Ok(dry_run)) => dry_runs.push(dry_run),
                Some(Err(fault)) => unseen.push((task, Some(fault))),
                None => unseen.push((task, None)),
            }
        }
        // Every chart is rendered before any line is reviewed, because one chart may take over an
        // object that another line drops.
        let mut losses = Vec::new();
        let may_destroy = dry_runs.iter().any(DryRun::may_destroy);
        if may_destroy || ledger.refuses_network_policy {
            for is_judging in [false, true] {
                if is_judging {
                    dry_runs.iter().try_for_each(|dry_run| dry_run.check_policies(&ledger))?;
                    dry_runs.retain(|_| may_destroy);
                }
                dry_runs.retain_mut(|dry_run| {
                    let task = dry_run.task;
                    let access = dry_run.access.clone();
                    let Some(host) = fleet.host(task.host()) else { return false };
                    let api = &mut Api { host, access: &access, limits };
                    let platform = record.hosts[&task.host()].platform.as_ref();
                    let outcome = if is_judging {
                        dry_run.judge(api, &ledger, &mut losses)
                    } else {
                        dry_run.render(api, &mut ledger, catalog, platform)
                    };
                    outcome.map_err(|fault| unseen.push((task, Some(fault)))).is_ok()
                });
            }
        }
        for (task, fault) in unseen {
            losses.extend(task.remaining_lines().iter().flat_map(|line| by_record(line, &ledger)));
            let installed = record.installed_for(&task.key);
            if let Some(app) = installed.filter(|app| !app.created.is_empty()) {
                observer.notice(&unforeseen(&app.name, fault.map(Into::into)));
            }
        }
        let mut named = HashSet::new();
        losses.retain(|loss| named.insert(loss.to_string()));
        plan.removals.extend(losses);
        prediction.ledger = ledger;
        Ok(())
    }
}

impl<'a> DryRun<'a> {
    fn begin(task: &'a Task, api: &mut Api<'_>) -> Result<Self> {
        let mut upgrades = Vec::new();
        for (number, line) in task.lines.iter().enumerate() {
            if let Effect::Upgrade(upgrade) = &line.effect {
                let installed = api.installed(&api.access.place(&upgrade.release))?;
                upgrades.push((number, &**upgrade, installed));
            }
        }
        Ok(Self { task, access: api.access.clone(), upgrades, rendered: Vec::new() })
    }

    fn may_destroy(&self) -> bool {
        self.upgrades.iter().any(|(.., installed)| installed.is_some())
            || self.task.remaining_lines().iter().any(removes)
    }

    fn render(
        &mut self,
        api: &mut Api<'_>,
        ledger: &mut Ledger,
        catalog: &StoreCatalog,
        platform: Option<&Platform>,
    ) -> Result<()> {
        let upgrades: Vec<_> =
            self.upgrades.iter().map(|(_, it, installed)| (*it, installed.is_some())).collect();
        let placement = self.task.placement.as_ref().filter(|_| !upgrades.is_empty());
        let files = placement.map(|it| files_of(it, catalog, platform)).transpose()?;
        let place = files.as_deref().map_or(Place::Folder(&self.task.workdir), Place::Scratch);
        self.rendered = api.render(place, &upgrades)?;
        for ((upgrade, _), rendered) in upgrades.iter().zip(&self.rendered) {
            ledger.predict(&api.access.place(&upgrade.release), rendered);
        }
        Ok(())
    }

    fn check_policies(&self, ledger: &Ledger) -> std::result::Result<(), Diagnostic> {
        let all = self.upgrades.iter().zip(&self.rendered);
        let mut remaining = all.filter(|((number, ..), _)| *number >= self.task.attempt.lines_done);
        remaining
            .try_for_each(|((_, upgrade, _), rendered)| ledger.check_policies(upgrade, rendered))
    }

    /// Collects the losses of the remaining lines. If one cannot be reviewed, the others still are,
    /// and then the first error is returned.
    fn judge(&self, api: &mut Api<'_>, ledger: &Ledger, losses: &mut Vec<Removal>) -> Result<()> {
        let mut verdicts = Vec::new();
        for ((number, upgrade, installed), rendered) in self.upgrades.iter().zip(&self.rendered) {
            if *number >= self.task.attempt.lines_done {
                verdicts.push(Review::new(api, ledger).of_upgrade(
                    upgrade,
                    installed.as_ref(),
                    rendered,
                ));
            }
        }
        for line in self.task.remaining_lines().iter().filter(|line| removes(line)) {
            verdicts.push(Review::new(api, ledger).of_line(line));
        }
        let mut outcome = Ok(());
        for verdict in verdicts {
            outcome = outcome.and(verdict.map(|verdict| losses.extend(verdict.losses)));
        }
        outcome
    }
}

fn removes(line: &Line) -> bool {
    matches!(line.effect, Effect::Delete(_) | Effect::Uninstall(_))
}

fn by_record(line: &Line, ledger: &Ledger) -> Vec<Removal> {
    let things: Vec<(&'static str, Created)> = match &line.effect {
        Effect::Delete(objects) => objects
            .iter()
            .filter_map(|it| Some((data_kind(it)?, Created::Object(it.clone()))))
            .collect(),
        Effect::Uninstall(release) => vec![("release", release.into())],
        _ => Vec::new(),
    };
    let is_own =
        |thing: &Created| ledger.recorded.has_exactly(thing) && !ledger.borrowed.has_exactly(thing);
    things
        .iter()
        .filter(|(_, thing)| is_own(thing))
        .map(|(kind, thing)| loss(kind, thing))
        .collect()
}

fn unforeseen(app: &str, cause: Option<Diagnostic>) -> Diagnostic {
    let message = format!("what the app {app} would lose is told by the record alone");
    let warning = match cause {
        Some(cause) => cause.into_warning().context(message),
        None => Diagnostic::warning(message),
    };
    warning.help("caulk looks again before each line, and without a yes destroys no data")
}

/// The files of the app's folder, as its launch will find them.
fn files_of(
    placement: &Placement,
    catalog: &StoreCatalog,
    platform: Option<&Platform>,
) -> std::result::Result<Vec<ScratchFile>, Diagnostic> {
    let inside = |path: &RelPath| {
        let relative = placement.parts.iter().find_map(|part| path.strip_prefix(part));
        relative.map(|path| path.as_str().to_owned())
    };
    let mut files = Vec::new();
    for file in &placement.files {
        let plain = |path| ScratchFile::Plain { path, mode: file.mode, bytes: file.bytes.clone() };
        files.extend(inside(&file.path).map(plain));
    }
    let rendered: HashSet<&RelPath> = placement.files.iter().map(|file| &file.path).collect();
    let tree = catalog.open(&placement.image, platform)?.tree;
    for entry in tree.entries().iter().filter(|entry| !rendered.contains(&entry.path)) {
        let Some(path) = inside(&entry.path) else { continue };
        match &entry.kind {
            FileKind::Folder => {}
            FileKind::Link { target } => {
                files.push(ScratchFile::Link { path, target: target.clone() })
            }
            FileKind::File { .. } => {
                let mut bytes = Vec::new();
                let read = tree.open(&entry.path).and_then(|mut file| file.read_to_end(&mut bytes));
                read.map_err(|error| Diagnostic::from_io(error).context(&entry.path))?;
                files.push(ScratchFile::Plain { path, mode: entry.mode, bytes });
            }
        }
    }
    Ok(files)
}
