//! Decides, for each object that leaves an app or a release, whether it stays or is deleted.

use std::collections::{BTreeSet, HashSet};

use caulk_objects::live::{CLAIM, Live, RESOURCE_POLICY};
use caulk_objects::manifest::Declared;
use caulk_plan::{Effect, Release, Removal};
use caulk_spec::record::{Created, Object};
use caulk_spec::{Program, quote};

use super::ledger::Index;
use super::releases::Placed;
use super::review::Review;
use super::{Result, patches};

/// Why an object is not deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReasonToKeep {
    Borrowed,
    KeepPolicy,
    TakenOver,
    Needed,
}

impl Review<'_, '_> {
    pub(super) fn delete(&mut self, objects: &[Object]) -> Result<()> {
        let found = self.find(objects)?;
        let mut to_delete = Vec::new();
        for live in &found {
            match self.reason_to_keep(live, None)? {
                Some(reason_to_keep) => self.spare(live, reason_to_keep, None),
                None => to_delete.push(live),
            }
        }
        if to_delete.len() < found.len() {
            let objects: Vec<&Object> = to_delete.iter().map(|live| &live.object).collect();
            self.verdict.program = Some(Effect::deletion_of(&objects));
        }
        self.destroy(&to_delete)
    }

    pub(super) fn uninstall(&mut self, release: &Release) -> Result<()> {
        let ledger = self.ledger;
        let access = self.api.access;
        let release = access.place(release);
        let id = release.id();
        let reason_to_keep = if ledger.held.has(&id, access) {
            Some(ReasonToKeep::TakenOver)
        } else {
            let is_borrowed = ledger.borrowed.has(&id, access) && ledger.recorded.has(&id, access);
            is_borrowed.then_some(ReasonToKeep::Borrowed)
        };
        if let Some(reason_to_keep) = reason_to_keep {
            self.verdict.remarks.push(reason_to_keep.remark(&id));
            self.verdict.program = Some(Program::Shell(":".to_owned()));
            return Ok(());
        }
        let Some(installed) = self.api.installed(&release)? else { return Ok(()) };
        self.verdict.pending = installed.pending.clone();
        self.verdict.losses.push(loss("release", &id));
        let objects: Vec<&Declared> =
            installed.current.iter().chain(&installed.attempted).collect();
        let found = self.find_once(&objects)?;
        if self.let_go(&release, &objects, &found)? {
            self.verdict.program = Some(emptying(&release));
            let remark = "some of its objects stay, so the release's delete hooks are not run";
            self.verdict.remarks.push(remark.to_owned());
        }
        Ok(())
    }

    /// Reviews the objects that an upgrade would delete: those that the release has and the chart
    /// no longer renders.
    pub(super) fn drop_from(
        &mut self,
        release: &Placed,
        current: &[Declared],
        wanted: &[&Declared],
    ) -> Result<()> {
        let wanted: Index = wanted.iter().map(|it| it.id()).collect();
        let dropped: Vec<&Declared> =
            current.iter().filter(|it| !wanted.has_exactly(&it.id())).collect();
        let mut found = self.find_once(&dropped)?;
        found.retain(|live| !wanted.has(&live.id(), self.api.access));
        self.let_go(release, &dropped, &found).map(drop)
    }

    fn find_once(&mut self, objects: &[&Declared]) -> Result<Vec<Live>> {
        let mut found = self.api.get(objects)?;
        let mut seen = HashSet::new();
        found.retain(|live| seen.insert(live.id()));
        Ok(found)
    }

    /// Decides which of the objects that leave a release stay. Returns whether any stays that has
    /// no `keep` policy in the release's own manifest.
    fn let_go(&mut self, release: &Placed, declared: &[&Declared], found: &[Live]) -> Result<bool> {
        let access = self.api.access;
        let with_policy = |has_keep_policy: bool| -> Index {
            declared
                .iter()
                .filter(|it| it.has_keep_policy == has_keep_policy)
                .map(|it| it.id())
                .collect()
        };
        let with_keep_policy = with_policy(true);
        let without_keep_policy = with_policy(false);
        let mut to_delete = Vec::new();
        let mut spares_more = false;
        for live in found {
            let by_chart =
                with_keep_policy.has(&live.id(), access).then_some(ReasonToKeep::KeepPolicy);
            let patch = |patch| (live.object.clone(), patch);
            let Some(reason_to_keep) = self.reason_to_keep(live, Some(release))?.or(by_chart)
            else {
                self.verdict
                    .patches_before
                    .extend(live.is_shielded().then(|| patch(patches::lift_shield())));
                to_delete.push(live);
                continue;
            };
            spares_more |= without_keep_policy.has(&live.id(), access);
            // `helm upgrade` honours only this exact spelling, and only on the live object.
            let is_open = live.annotation(RESOURCE_POLICY) != Some("keep");
            self.verdict.patches_before.extend(is_open.then(|| patch(patches::shield())));
            if live.is_shielded() || (is_open && reason_to_keep != ReasonToKeep::KeepPolicy) {
                self.verdict.patches_after.push(patch(patches::lift_shield()));
            }
            let has_new_holder =
                matches!(reason_to_keep, ReasonToKeep::Borrowed | ReasonToKeep::TakenOver);
            if has_new_holder && live.release() == Some(release.id()) {
                self.verdict.patches_after.push(patch(patches::disown()));
            }
            self.spare(live, reason_to_keep, Some(release));
        }
        self.destroy(&to_delete)?;
        Ok(spares_more)
    }

    /// The reason not to delete an object, if there is one. `leaves` is the release that it is
    /// leaving.
    fn reason_to_keep(
        &mut self,
        live: &Live,
        leaves: Option<&Placed>,
    ) -> Result<Option<ReasonToKeep>> {
        let ledger = self.ledger;
        let access = self.api.access;
        let id = live.id();
        let is_anothers = live.release() != leaves.map(Placed::id);
        Ok(if ledger.borrowed.has(&id, access) {
            Some(ReasonToKeep::Borrowed)
        } else if ledger.is_wanted(&id, access)
            || (is_anothers && self.stays_in_its_release(live)?)
        {
            Some(ReasonToKeep::TakenOver)
        } else if live.has_keep_policy() {
            Some(ReasonToKeep::KeepPolicy)
        } else {
            ledger.is_needed(live).then_some(ReasonToKeep::Needed)
        })
    }

    fn spare(&mut self, live: &Live, reason_to_keep: ReasonToKeep, leaves: Option<&Placed>) {
        let ledger = self.ledger;
        let access = self.api.access;
        let id = live.id();
        self.verdict.remarks.push(reason_to_keep.remark(&id));
        let is_with_successor = live.release().is_some_and(|it| Some(it) != leaves.map(Placed::id))
            || (ledger.held.has(&id, access) && ledger.recorded.has(&id, access));
        if reason_to_keep == ReasonToKeep::TakenOver && !is_with_successor {
            self.verdict.custody_begins.in_transit.insert(id);
        }
    }

    /// Reports as losses the objects that hold data, and the volume claims that the garbage
    /// collector would delete with their owners.
    pub(super) fn destroy(&mut self, to_delete: &[&Live]) -> Result<()> {
        let to_delete: Vec<&Live> =
            to_delete.iter().copied().filter(|it| !it.is_terminating()).collect();
        let data = to_delete.iter().filter_map(|live| Some(loss(live.data_kind()?, &live.id())));
        self.verdict.losses.extend(data);
        let uids: HashSet<&str> = to_delete.iter().filter_map(|live| live.uid()).collect();
        let namespaces: BTreeSet<&String> =
            to_delete.iter().filter_map(|live| live.object.namespace.as_ref()).collect();
        for namespace in namespaces {
            for claim in self.api.claims(namespace)? {
                if claim.owners().any(|owner| uids.contains(owner)) {
                    self.verdict.losses.push(loss(CLAIM, &claim.id()));
                }
            }
        }
        Ok(())
    }
}

impl ReasonToKeep {
    fn remark(self, thing: &Created) -> String {
        let reason = match self {
            Self::Borrowed => "caulk did not make it",
            Self::KeepPolicy => "its helm.sh/resource-policy is keep",
            Self::TakenOver => "a manifest or a chart still holds it",
            Self::Needed => "an app still needs it",
        };
        format!("{thing} stays, since {reason}")
    }
}

pub(super) fn loss(kind: &'static str, thing: &Created) -> Removal {
    let (Created::Release { namespace, name } | Created::Object(Object { namespace, name, .. })) =
        thing;
    let name = namespace.as_ref().map_or(name.clone(), |namespace| format!("{namespace}/{name}"));
    Removal::Data { kind, name }
}

/// `helm uninstall` heeds only the resource policy in the release's own manifest, and an upgrade
/// heeds that of the live object. So the release is first upgraded to a chart with nothing in it.
fn emptying(release: &Placed) -> Program {
    let release = format!("{} --namespace {}", quote(&release.name), quote(&release.namespace));
    Program::Shell(format!(
        "chart=$(mktemp -d) || exit\n\
         trap 'rm -f \"$chart/Chart.yaml\"; rmdir \"$chart\"' EXIT\n\
         echo '{{apiVersion: v2, name: empty, version: 1.0.0}}' >\"$chart/Chart.yaml\" &&\n\
         helm upgrade {release} \"$chart\" --reset-values >/dev/null &&\n\
         helm uninstall {release}"
    ))
}
