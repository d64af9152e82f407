//! A request, planned against the hosts and not yet carried out.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostics;
use caulk_plan::{Damage, Goal, Inputs, Plan};
use caulk_spec::edit::Kept;
use caulk_spec::record::HostId;
use caulk_spec::{Record, preview_time};
use jiff::Timestamp;

use crate::apps::Foresight;
use crate::catalog::StoreCatalog;
use crate::fleet::Fleet;
use crate::foreign::Foreign;
use crate::kubernetes::Check;
use crate::request::Intent;
use crate::secrets::require_in_plan;
use crate::{Cluster, Observer, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Logs in to the hosts that the plan needs.
    Online,
    /// Trusts the record, and asks no host.
    Offline,
}

pub struct Proposal<'a> {
    pub(crate) cluster: Cluster<'a>,
    /// The record as it is stored.
    pub(crate) before: Record,
    pub(crate) intent: Intent,
    pub(crate) catalog: StoreCatalog,
    pub(crate) fleet: Fleet,
    pub(crate) plan: Plan,
    pub(crate) foresight: Foresight,
    pub(crate) foreign: Foreign,
}

impl<'a> Cluster<'a> {
    /// Finds all that can be found wrong before a host is changed. It writes no record.
    pub fn propose(
        mut self,
        request: Request,
        mode: Mode,
        observer: &dyn Observer,
    ) -> Result<Proposal<'a>, Diagnostics> {
        let before = self.record.clone();
        let catalog = StoreCatalog::new(&self.context.store, &self.folder);
        let renews_times = matches!(&request, Request::Run(run) if run.force);
        let mut intent = self.intend(request, &catalog, observer)?;
        intent.goal.done_by_hand.clone_from(&self.conduct.done_by_hand);
        let fleet = Fleet::new(&self);
        let mut proposal = Proposal {
            cluster: self,
            before,
            intent,
            catalog,
            fleet,
            plan: Plan::default(),
            foresight: Foresight::default(),
            foreign: Foreign::default(),
        };
        if proposal.intent.goal.adopts {
            proposal.discover(observer)?;
        }
        let now = if proposal.cluster.lock.is_some() { Timestamp::now() } else { preview_time() };
        proposal.cluster.record.set_template_times(now, renews_times);
        proposal.replan()?;
        if mode == Mode::Online {
            proposal.observe(observer)?;
            if proposal.confirm_api_servers(observer)? {
                proposal.replan()?;
                proposal.observe(observer)?;
            }
        }
        proposal.foresee_losses(mode, observer);
        if proposal.plan.is_empty() {
            // Nothing is rendered with the new times, so they are no reason to change the record.
            proposal.cluster.record.template_times = proposal.before.template_times.clone();
        }
        proposal.plan.warnings.iter().for_each(|warning| observer.notice(warning));
        Ok(proposal)
    }

    pub(crate) fn with_inputs<T>(
        &self,
        goal: &Goal,
        catalog: &StoreCatalog,
        unreachable: &BTreeSet<HostId>,
        damage: &BTreeMap<(HostId, String), Damage>,
        act: impl FnOnce(&Inputs<'_>) -> T,
    ) -> T {
        act(&Inputs {
            record: &self.record,
            goal,
            catalog,
            unreachable,
            damage,
            layout: &self.layout(),
            limits: &self.context.limits,
            template_seed: &self.credentials.template_seed,
            concealed: self.concealed(),
            is_root: self.context.is_root,
        })
    }
}

impl Proposal<'_> {
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What stays although the file does not ask for it.
    pub fn kept(&self) -> &[Kept] {
        &self.intent.kept
    }

    pub(crate) fn with_inputs<T>(&self, act: impl FnOnce(&Inputs<'_>) -> T) -> T {
        let is_given_up = |id: &HostId, is_gone: bool| {
            // A host that is there and refuses the login can still be cleaned, so it is not given up.
            !self.cluster.record.hosts[id].leaving
                || self.intent.force
                || (is_gone && !self.intent.ends_cluster)
        };
        let lost = self.fleet.lost.iter().filter(|(id, loss)| is_given_up(id, loss.is_gone));
        self.cluster.with_inputs(
            &self.intent.goal,
            &self.catalog,
            &lost.map(|(id, _)| *id).collect(),
            &self.fleet.damage,
            act,
        )
    }

    pub(crate) fn replan(&mut self) -> Result<(), Diagnostics> {
        self.plan = self.with_inputs(caulk_plan::plan)?;
        if self.intent.spent_uninstalls.forget_before(&self.plan, &mut self.cluster.record) {
            return self.replan();
        }
        Ok(require_in_plan(&self.plan)?)
    }

    /// Logs in to the hosts that the plan needs, and gives them back. What is learnt of some may
    /// change the plan, and so which it needs.
    fn reach(&mut self, observer: &dyn Observer) -> Result<BTreeSet<HostId>, Diagnostics> {
        loop {
            let mut needed = self.plan.hosts();
            needed.extend(
                self.cluster.record.hosts.iter().filter(|(_, host)| host.moved).map(|(id, _)| *id),
            );
            let mut unseen = &needed | &self.worth_a_look();
            unseen.retain(|id| !self.fleet.has_tried(*id));
            if unseen.is_empty() {
                return Ok(needed);
            }
            self.fleet.observe(&mut self.cluster, &unseen, observer)?;
            self.fleet.require_current(&mut self.cluster, observer)?;
            self.fleet.read_unread_notes(&mut self.cluster)?;
            if self.intent.removes_strays || self.intent.ends_cluster {
                // A host that was put back to a snapshot may have brought back removed images.
                let (goal, images) = (&mut self.intent.goal, self.cluster.record.images.keys());
                goal.images.extend(images.filter(|id| !goal.skipped_images.contains(*id)).cloned());
            }
            if self.intent.goal.installs {
                self.fleet.inspect(&self.cluster, &unseen);
            }
            self.replan()?;
        }
    }

    /// The masters, for their copy of the record, the hosts whose drift the request would mend, and
    /// those on which a line may still run. None of them has to answer.
    fn worth_a_look(&self) -> BTreeSet<HostId> {
        let goal = &self.intent.goal;
        let mended = goal.hosts.iter().copied().filter(|_| goal.installs);
        let busy = self.before.hosts_with_jobs();
        let hosts = self.cluster.keepers().into_iter().chain(mended).chain(busy);
        hosts.filter(|id| self.cluster.record.has_joined(*id)).collect()
    }

    fn observe(&mut self, observer: &dyn Observer) -> Result<(), Diagnostics> {
        let mut reached = self.reach(observer);
        let findings = self.check_newcomers()?;
        let mut failures = Diagnostics::default();
        for finding in &findings {
            if finding.is_error() {
                failures.push(finding);
            } else {
                observer.notice(&finding.into());
            }
        }
        if reached.is_ok() && !failures.has_errors() && !self.plan.newcomers.is_empty() {
            // Only now do they have the names and addresses that their steps are made of.
            reached = self.replan().and_then(|()| self.reach(observer));
        }
        let needed = reached.unwrap_or_else(|errors| {
            // The planner would say again that the rootfs does not fit, without naming each host.
            if !findings.iter().any(|finding| finding.check == Check::Architecture) {
                failures.extend(errors);
            }
            self.plan.hosts()
        });
        if !failures.has_errors() {
            failures.extend(self.look_for_foreign_files());
        }
        if self.cluster.lock.is_some() && !failures.has_errors() {
            self.fleet.require_vacant(&self.cluster, observer)?;
        }
        self.weigh_losses(&needed, |_| true, failures, observer)
    }

    /// Fails if the plan cannot do without the hosts that are lost. Of those that it can do without,
    /// it warns where `is_news`.
    pub(crate) fn weigh_losses(
        &self,
        needed: &BTreeSet<HostId>,
        is_news: impl Fn(HostId) -> bool,
        mut failures: Diagnostics,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let lost = &self.fleet.lost;
        let missed: BTreeSet<HostId> =
            lost.keys().copied().filter(|id| needed.contains(id)).collect();
        let budget = self.cluster.conduct.max_failures.of(self.plan.hosts().len());
        let has_moved = missed.iter().any(|id| self.cluster.record.hosts[id].moved);
        let is_hopeless =
            failures.has_errors() || has_moved || !self.plan.can_do_without(0, &missed, budget);
        for (id, loss) in lost {
            if is_hopeless && missed.contains(id) {
                failures.push(loss.error.clone());
            } else if is_news(*id) {
                let context = if is_hopeless { "also" } else { "going on without a host" };
                observer.notice(&loss.warning(context));
            }
        }
        failures.into_result().map(drop)
    }
}
