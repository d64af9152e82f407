//! Looking at the hosts that a plan needs, until nothing more is learnt that would change it.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_plan::Operation;
use caulk_spec::record::HostId;

use crate::kubernetes::Check;
use crate::replica::replica_hosts;
use crate::{Observer, Proposal};

impl Proposal<'_> {
    /// Logs in to the hosts, and refuses a record that they show to be stale.
    pub(super) fn log_in(
        &mut self,
        hosts: &BTreeSet<HostId>,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let mut look = || {
            self.fleet.observe(&self.cluster, hosts, observer)?;
            // The masters that knew of any later run are gone.
            let is_rebuild = matches!(self.intent.goal.operation, Operation::Rebuild(_));
            self.fleet.require_current(&self.cluster, is_rebuild, observer)?;
            self.fleet.read_unread_notes(&self.cluster)
        };
        // The hosts are still checked after a failure, for which their platforms must be known.
        let looked = look();
        self.take_in_facts();
        looked
    }

    /// Logs in to the hosts that the plan needs, and gives them back. What is learnt of some may
    /// change the plan, and so which it needs.
    fn reach(&mut self, observer: &dyn Observer) -> Result<BTreeSet<HostId>, Diagnostics> {
        loop {
            let mut needed = self.plan.hosts();
            needed.extend(
                self.cluster
                    .record
                    .hosts
                    .iter()
                    .filter(|(_, host)| host.has_moved())
                    .map(|(id, _)| *id),
            );
            let mut unseen = &needed | &self.worth_a_look();
            unseen.retain(|id| !self.fleet.has_tried(*id));
            if unseen.is_empty() {
                return Ok(needed);
            }
            self.log_in(&unseen, observer)?;
            if self.intent.removes_strays || self.intent.ends_cluster() {
                // A host that was put back to a snapshot may have brought back removed images.
                let goal = &mut self.intent.goal;
                let images = self.cluster.record.images.keys();
                goal.images.extend(images.filter(|id| !goal.skipped_images.contains(*id)).cloned());
            }
            if self.intent.goal.operation.installs() {
                self.fleet.inspect(&self.cluster, &unseen);
            }
            self.replan()?;
        }
    }

    /// The masters, for their copy of the record, the hosts whose drift the request would mend, and
    /// those on which a line may still run. None of them has to answer.
    fn worth_a_look(&self) -> BTreeSet<HostId> {
        let goal = &self.intent.goal;
        let mended = goal.hosts.iter().copied().filter(|_| goal.operation.installs());
        let busy = self.before.hosts_with_jobs();
        let hosts = replica_hosts(&self.cluster.record).into_iter().chain(mended).chain(busy);
        hosts.filter(|id| self.cluster.record.has_joined(*id)).collect()
    }

    pub(super) fn observe(&mut self, observer: &dyn Observer) -> Result<(), Diagnostics> {
        let mut reached = self.reach(observer);
        let mut findings = self.check_newcomers()?;
        findings.extend(self.check_etcd_upgrade());
        findings.extend(self.check_new_addresses());
        findings.extend(self.check_vip());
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
            self.fleet.require_free_lease(&self.cluster, observer)?;
        }
        self.require_hosts(&needed, |_| true, failures, observer)
    }

    /// Fails if the plan cannot do without the hosts that are lost. Otherwise it warns of those for
    /// which `is_news` holds.
    pub(crate) fn require_hosts(
        &self,
        needed: &BTreeSet<HostId>,
        is_news: impl Fn(HostId) -> bool,
        mut failures: Diagnostics,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let lost = &self.fleet.lost;
        let missed: BTreeSet<HostId> =
            lost.keys().copied().filter(|id| needed.contains(id)).collect();
        let budget = self.cluster.options.max_failures.of(self.plan.hosts().len());
        let has_moved = missed.iter().any(|id| self.cluster.record.hosts[id].has_moved());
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
