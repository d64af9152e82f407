//! Checks one line of a launch against the cluster: what it would destroy, and which patches must
//! be made before and after it.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_host::Place;
use caulk_objects::live::{DEFINITION, Live, data_kind, resource};
use caulk_objects::manifest::Declared;
use caulk_objects::network_policy;
use caulk_plan::{Effect, Line, Removal, Task, Upgrade, unenforced_policy};
use caulk_spec::Program;
use caulk_spec::record::{Created, Custody, Object};
use serde_json::Value;

use super::api::Api;
use super::definitions::Definition;
use super::jobs::is_job;
use super::ledger::{Index, Ledger, split};
use super::pending::{Pending, signing_flag};
use super::releases::{Installed, Placed, Rendered, SKIP_SCHEMA};
use super::{Result, patches};

/// With these, helm deletes what a release took over if its upgrade fails.
const UNDOING_FLAGS: [&str; 2] = ["--atomic", "--rollback-on-failure"];

#[derive(Default)]
pub(crate) struct Verdict {
    /// The data that the line would destroy. It may run only if the operator has confirmed each
    /// loss.
    pub(crate) losses: Vec<Removal>,
    /// What runs in place of the line's own program.
    pub(crate) program: Option<Program>,
    pub(crate) patches_before: Vec<(Object, Value)>,
    /// These patches are applied once the line has succeeded.
    pub(crate) patches_after: Vec<(Object, Value)>,
    /// These changes of ownership are recorded before the line runs.
    pub(crate) custody_begins: Custody,
    /// These entries are removed from the record's custody once the line has succeeded.
    pub(crate) custody_ends: Custody,
    /// Notes for the operator on what is not deleted, and why.
    pub(crate) remarks: Vec<String>,
    /// A revision that must end before the line can be reviewed.
    pub(crate) pending: Option<Pending>,
    /// The chart's CRDs that are applied before the line.
    pub(crate) definitions: Vec<Definition>,
    /// Whether helm's dry run failed, so that the line must be reviewed again once they are.
    pub(crate) is_provisional: bool,
    /// The Jobs that the line makes or changes, other than hooks.
    pub(crate) jobs: Vec<Object>,
    /// What the server said against the chart's objects in a dry run.
    pub(crate) objections: String,
}

/// A review only reads the cluster. The executor acts on its verdict.
pub(super) struct Review<'r, 'a> {
    pub(super) api: &'r mut Api<'a>,
    pub(super) ledger: &'r Ledger,
    pub(super) verdict: Verdict,
}

impl Ledger {
    /// Reviews one of the task's lines just before it runs.
    pub(crate) fn review(
        &mut self,
        api: &mut Api<'_>,
        line: &Line,
        task: &Task,
        cluster_id: &str,
    ) -> Result<Verdict> {
        // With no working helm and no kubeconfig the line can do no harm, and its own error will
        // say what is missing.
        if line.effect.uses_helm() && api.access.helm.is_none() && api.access.endpoint.is_err() {
            return Ok(Verdict::default());
        }
        let Effect::Upgrade(upgrade) = &line.effect else {
            return Review::new(api, self).of_line(line);
        };
        let release = api.access.place(&upgrade.release);
        let installed = api.installed(&release)?;
        if let Some(pending) = installed.as_ref().and_then(|it| it.pending.clone()) {
            return Ok(Verdict { pending: Some(pending), ..Verdict::default() });
        }
        let rendered =
            api.render(Place::Folder(&task.workdir), &[(upgrade, installed.is_some())])?;
        let rendered = &rendered[0];
        let installed = installed.as_ref();
        self.check_policies(upgrade, rendered)?;
        self.predict(&release, rendered);
        let mut verdict = Review::new(api, self).of_upgrade(upgrade, installed, rendered)?;

        // A failed upgrade has run hooks and may be rolled back, so the server is asked first.
        let has_hooks = rendered.objects.iter().flatten().any(|it| it.hook.is_some());
        if let Some(dry_run) = &rendered.dry_run
            && api.access.has_kubectl
            && (has_hooks || !verdict.jobs.is_empty())
        {
            // The server must see what helm will send, or a Job would seem to have changed.
            let manifest = match task.node.wrappers() {
                Some((_, relocation)) => &relocation.apply(&dry_run.manifest, api.limits)?.text,
                None => &dry_run.manifest,
            };
            verdict.objections = api.objections(&release, manifest)?;
        }

        let mut words = match verdict.program.take() {
            Some(Program::Argv(words)) => words,
            _ => api.access.words(upgrade).to_vec(),
        };
        if api.access.helm >= Some((4, 0)) && may_force_conflicts(&words, installed, rendered) {
            words.push("--force-conflicts".to_owned());
        }
        if api.access.helm >= Some((3, 13)) {
            words.push(signing_flag(cluster_id, installed.map_or(1, |it| it.last_revision + 1)));
        }
        if rendered.lacks_schema {
            words.push(SKIP_SCHEMA.to_owned());
            let remark = "the values are not checked, since the chart's schema refers to a URL \
                          that the host cannot reach";
            verdict.remarks.push(remark.to_owned());
        }
        verdict.program = api.access.helm.map(|_| Program::Argv(words));
        Ok(verdict)
    }

    /// Refuses a release with a NetworkPolicy that nothing would enforce.
    pub(super) fn check_policies(
        &self,
        upgrade: &Upgrade,
        rendered: &Rendered,
    ) -> std::result::Result<(), Diagnostic> {
        let objects = rendered.objects.as_ref().ok().filter(|_| self.refuses_network_policy);
        match objects.and_then(|objects| network_policy::first_among(objects)) {
            Some(policy) => Err(unenforced_policy(&policy)
                .context(format_args!("the release {}", upgrade.release.name))),
            None => Ok(()),
        }
    }
}

impl<'r, 'a> Review<'r, 'a> {
    pub(super) fn new(api: &'r mut Api<'a>, ledger: &'r Ledger) -> Self {
        Self { api, ledger, verdict: Verdict::default() }
    }

    /// Reviews any line but an upgrade, which needs its chart rendered and uses
    /// [`Self::of_upgrade`].
    pub(super) fn of_line(mut self, line: &Line) -> Result<Verdict> {
        match &line.effect {
            Effect::Unknown | Effect::Upgrade(_) => {}
            Effect::RequireAbsent(objects) => self.require_absent(objects)?,
            Effect::Apply { on_server, is_large } => {
                // Client-side apply would not know which fields to take off such an object.
                let was_on_server =
                    self.apply(&line.creates)?.iter().any(Live::is_applied_on_server);
                self.verdict.program = (*is_large || was_on_server).then(|| on_server.clone());
            }
            Effect::Create { update } => {
                let found = self.apply(&line.creates)?;
                self.verdict.program = (!found.is_empty()).then(|| update.clone());
            }
            Effect::Delete(objects) => self.delete(objects)?,
            Effect::Uninstall(release) => self.uninstall(release)?,
        }
        Ok(self.verdict)
    }

    pub(super) fn of_upgrade(
        mut self,
        upgrade: &Upgrade,
        installed: Option<&Installed>,
        rendered: &Rendered,
    ) -> Result<Verdict> {
        let access = self.api.access;
        let release = access.place(&upgrade.release);
        let words = access.words(upgrade);
        match installed {
            Some(_) if !self.ledger.recorded.has(&release.id(), access) => {
                self.borrow(release.id())
            }
            Some(_) => {}
            None => self.no_longer_borrowed(release.id()),
        }
        let objects = match (&rendered.objects, installed) {
            (Ok(objects), _) => objects,
            (Err(error), Some(_)) => return Err(error.clone().into()),
            // A release that is not there has nothing to lose, and helm will say what is wrong.
            (Err(_), None) => return Ok(self.verdict),
        };
        let (hooks, wanted): (Vec<_>, Vec<_>) = objects.iter().partition(|it| it.hook.is_some());
        let current = installed.map_or(&[][..], |installed| &installed.current);
        self.verdict.jobs = wanted.iter().map(|it| it.object.clone()).filter(is_job).collect();
        if !words.iter().any(|word| word == "--skip-crds") {
            self.upgrade_definitions(&rendered.definitions, installed.is_some())?;
            self.verdict.is_provisional = installed.is_some() && rendered.dry_run.is_none();
        }
        if !words.iter().any(|word| word == "--no-hooks") {
            if installed.is_some_and(|it| !it.was_deployed) {
                self.name_install_hooks(&hooks);
            }
            self.run_hooks(hooks, if installed.is_some() { "-upgrade" } else { "-install" })?;
        }
        self.drop_from(&release, current, &wanted)?;
        // Without kubectl no object can be patched for helm to adopt, and helm itself refuses
        // objects that it does not own.
        if access.has_kubectl && self.take_over(&release, words, installed, &wanted)? {
            self.verdict.program = without_undoing(words);
        }
        Ok(self.verdict)
    }

    pub(super) fn find<'o>(
        &mut self,
        objects: impl IntoIterator<Item = &'o Object>,
    ) -> Result<Vec<Live>> {
        let wanted: Vec<Declared> = objects.into_iter().map(Declared::from).collect();
        self.api.get(&wanted.iter().collect::<Vec<_>>())
    }

    fn require_absent(&mut self, objects: &[Object]) -> Result<()> {
        for live in self.find(objects)? {
            if !self.is_free(&live)? {
                let name = resource(&live.object);
                let message = format!("{name} already exists, and this app did not create it");
                let help = "delete it, or take it over with `action: apply`";
                return Err(Diagnostic::error(message).help(help).into());
            }
        }
        Ok(())
    }

    /// Notes which of the objects existed before caulk applied them. Returns those that exist.
    fn apply(&mut self, creates: &[Created]) -> Result<Vec<Live>> {
        let access = self.api.access;
        let objects: Vec<&Object> = creates.iter().filter_map(as_object).collect();
        self.verdict.jobs = objects.iter().copied().filter(|it| is_job(it)).cloned().collect();
        let found = self.find(objects.iter().copied())?;
        let existing: HashSet<Created> = found.iter().map(Live::id).collect();
        for object in objects {
            let namespace = object.namespace.as_deref().unwrap_or(access.namespace());
            let ids = [Some(namespace.to_owned()), None]
                .map(|namespace| Created::Object(Object { namespace, ..object.clone() }));
            if !ids.iter().any(|id| existing.contains(id)) {
                ids.into_iter().for_each(|id| self.no_longer_borrowed(id));
            }
        }
        for live in &found {
            if self.ledger.is_ours(live, access) {
                self.verdict.custody_ends.in_transit.insert(live.id());
            } else if !live.is_terminating() {
                self.borrow(live.id());
            }
        }
        Ok(found)
    }

    /// helm upgrades a release whose install did not end, and so never runs its install hooks.
    fn name_install_hooks(&mut self, hooks: &[&Declared]) {
        for declared in hooks {
            let events = declared.hook.as_ref().map_or("", |hook| &hook.events);
            if events.contains("-install") && !events.contains("-upgrade") {
                let hook = declared.id();
                let remark =
                    format!("the first install failed, so its hook {hook} may not have run");
                self.verdict.remarks.push(remark);
            }
        }
    }

    /// Reports the data that hooks would destroy: helm deletes an existing object with a hook's
    /// name, unless it is a CRD.
    fn run_hooks(&mut self, mut hooks: Vec<&Declared>, event: &str) -> Result<()> {
        hooks.retain(|it| {
            data_kind(&it.object).is_some_and(|kind| kind != DEFINITION)
                && it.hook.as_ref().is_some_and(|hook| hook.replaces && hook.events.contains(event))
        });
        let replaced = self.api.get(&hooks)?;
        self.destroy(&replaced.iter().collect::<Vec<_>>())
    }

    /// Hands the release the objects that caulk created for another owner, and marks as borrowed
    /// the foreign ones that helm will adopt. Returns whether the release gains any existing
    /// object.
    fn take_over(
        &mut self,
        release: &Placed,
        words: &[String],
        installed: Option<&Installed>,
        wanted: &[&Declared],
    ) -> Result<bool> {
        let ledger = self.ledger;
        let access = self.api.access;
        let current: Index =
            installed.iter().flat_map(|it| &it.current).map(Declared::id).collect();
        let attempted: Index =
            installed.iter().flat_map(|it| &it.attempted).map(Declared::id).collect();
        let takes_any = words.iter().any(|word| word == "--take-ownership");
        let found = self.api.get(wanted)?;
        for live in &found {
            let id = live.id();
            let is_marked = live.release() == Some(release.id());
            let is_new = !(current.has(&id, access) || attempted.has(&id, access));
            // helm adopts an object that an administrator has annotated with the release's name.
            let is_foreign = if is_marked {
                !(ledger.recorded.has(&id, access)
                    || live.has_keep_policy()
                    || live.is_terminating())
            } else {
                takes_any && !ledger.is_ours(live, access)
            };
            if is_new && is_foreign {
                self.borrow(id.clone());
            } else if !is_marked && !ledger.held.has(&id, access) && self.is_free(live)? {
                self.verdict
                    .patches_before
                    .push((live.object.clone(), patches::adopt(live, release)));
                self.verdict.custody_begins.in_transit.insert(id.clone());
            }
            self.verdict.custody_ends.in_transit.insert(id);
        }
        Ok(found.iter().any(|live| !current.has(&live.id(), access)))
    }

    /// Whether the object is caulk's, and no release will go on holding it.
    fn is_free(&mut self, live: &Live) -> Result<bool> {
        Ok(self.ledger.is_ours(live, self.api.access) && !self.stays_in_its_release(live)?)
    }

    pub(super) fn stays_in_its_release(&mut self, live: &Live) -> Result<bool> {
        let ledger = self.ledger;
        let access = self.api.access;
        let Some(id) = live.release() else { return Ok(false) };
        if let Some(objects) = ledger.rendered.get(&id) {
            return Ok(objects.has(&live.id(), access));
        }
        let is_own = ledger.recorded.has(&id, access) && !ledger.borrowed.has(&id, access);
        if is_own && !ledger.held.has(&id, access) {
            return Ok(false);
        }
        // The annotation can outlive its release, so only the release's manifest proves ownership.
        let (Created::Release { name, .. }, Some(namespace)) = split(id) else { return Ok(false) };
        let Ok(installed) = self.api.installed(&Placed { name, namespace }) else {
            return Ok(true);
        };
        let objects = installed.iter().flat_map(|it| it.current.iter().chain(&it.attempted));
        Ok(objects.map(Declared::id).collect::<Index>().has(&live.id(), access))
    }

    fn borrow(&mut self, id: Created) {
        if !self.ledger.borrowed.has_exactly(&id) {
            self.verdict
                .remarks
                .push(format!("{id} is there already, so caulk will never delete it"));
            self.verdict.custody_begins.borrowed.insert(id);
        }
    }

    fn no_longer_borrowed(&mut self, id: Created) {
        if self.ledger.borrowed.has_exactly(&id) {
            self.verdict.custody_ends.borrowed.insert(id);
        }
    }
}

pub(super) fn as_object(created: &Created) -> Option<&Object> {
    match created {
        Created::Object(object) => Some(object),
        Created::Release { .. } => None,
    }
}

/// helm 4 refuses `--force-conflicts` unless it applies on the server, which it does not for a
/// release that helm 3 made.
fn may_force_conflicts(
    words: &[String],
    installed: Option<&Installed>,
    rendered: &Rendered,
) -> bool {
    let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
    let is_on_server = match &rendered.dry_run {
        Some(dry_run) => dry_run.apply_method == "ssa",
        None => installed.is_none() && !has("--server-side"),
    };
    is_on_server && !["--force", "--force-replace", "--force-conflicts"].into_iter().any(has)
}

/// The command without the flags that roll back a failure, if it has any. Those flags imply
/// `--wait`, so that is added.
fn without_undoing(words: &[String]) -> Option<Program> {
    let is_undoing = |word: &String| UNDOING_FLAGS.contains(&word.as_str());
    let waits = words.iter().any(|word| word == "--wait" || word.starts_with("--wait="));
    let remaining = words.iter().filter(|word| !is_undoing(word)).cloned();
    let remaining = remaining.chain((!waits).then(|| "--wait".to_owned()));
    words.iter().any(is_undoing).then(|| Program::Argv(remaining.collect()))
}
