//! A request, planned against the hosts and not yet carried out.

mod discover;
mod maintenance;
mod objects;
mod observe;
mod registry;
mod rendered;
mod volumes;

use caulk_base::Diagnostics;
use caulk_plan::{Goal, Inputs, Layout, Observed, Operation, Plan};
use caulk_spec::edit::Retained;
use caulk_spec::record::HostId;
use caulk_spec::{Record, preview_time};
use jiff::Timestamp;

pub(crate) use self::objects::ObjectDrift;
use crate::apps::Prediction;
use crate::catalog::StoreCatalog;
use crate::fleet::Fleet;
use crate::foreign::Foreign;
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

/// A plan, with the three values that it was made from: what is stored, what is wanted, and what
/// the fleet has observed.
pub struct Proposal<'a> {
    /// Its record is what the plan starts from: `wanted`, corrected by the observed facts.
    pub(crate) cluster: Cluster<'a>,
    /// The record as it is stored.
    pub(crate) before: Record,
    /// The stored record with the request's Spec in it.
    wanted: Record,
    pub(crate) intent: Intent,
    pub(crate) layout: Layout,
    pub(crate) catalog: StoreCatalog,
    pub(crate) fleet: Fleet,
    pub(crate) plan: Plan,
    pub(crate) prediction: Prediction,
    pub(crate) foreign: Foreign,
    pub(crate) objects: ObjectDrift,
}

impl<'a> Proposal<'a> {
    /// Finds all that can be found wrong before a host is changed. It writes no record.
    pub fn new(
        cluster: Cluster<'a>,
        request: Request,
        mode: Mode,
        observer: &dyn Observer,
    ) -> Result<Self, Diagnostics> {
        let mut proposal = Self::unplanned(cluster, request, observer)?;
        let operation = proposal.intent.goal.operation.clone();
        match &operation {
            Operation::Adopt => proposal.discover_kubernetes(observer)?,
            Operation::Restore(restore) => proposal.look_at_etcd(restore, observer)?,
            Operation::Rebuild(_) => proposal.require_masters_gone(observer)?,
            Operation::RenewCertificates => proposal.look_at_certificates(observer)?,
            Operation::PruneRegistry => proposal.look_at_registry(observer)?,
            _ => {}
        }
        proposal.replan()?;
        if mode == Mode::Online {
            proposal.plan.refusals.clone().into_result()?;
            proposal.observe(observer)?;
            // These operations are for a cluster whose API may be down, and use no kubeconfig.
            if !operation.is_maintenance() && proposal.confirm_api_servers(observer)? {
                proposal.replan()?;
                proposal.observe(observer)?;
            }
            // The steps that this may add are all on hosts that have answered.
            if proposal.look_at_volumes(observer)? {
                proposal.replan()?;
            }
            if !proposal.awaits_api() && proposal.look_at_objects(observer)? {
                proposal.replan()?;
                proposal.observe(observer)?;
            }
            // What was observed may have added launches.
            proposal.plan.refusals.clone().into_result()?;
            proposal.require_tools(observer)?;
        }
        let refusals = proposal.plan.refusals.iter().cloned();
        refusals.for_each(|refusal| observer.notice(&refusal.into_warning()));
        proposal.predict_losses(mode, observer)?;
        if proposal.plan.is_empty() {
            // Nothing is rendered with the new times, so they are no reason to change the record.
            proposal.wanted.template_times = proposal.before.template_times.clone();
            proposal.take_in_facts();
        }
        observer.detail(&format!("planned steps: {}", proposal.plan.steps.len()));
        proposal.plan.warnings.iter().for_each(|warning| observer.notice(warning));
        Ok(proposal)
    }

    fn unplanned(
        mut cluster: Cluster<'a>,
        request: Request,
        observer: &dyn Observer,
    ) -> Result<Self, Diagnostics> {
        let catalog = StoreCatalog::new(&cluster.context.store, &cluster.folder);
        let renews_times = matches!(&request, Request::Run(run) if run.force);
        let (mut wanted, intent) = request.interpret(&mut cluster, &catalog, observer)?;
        let mut fleet = Fleet::new(&cluster);
        fleet.observed.now = Timestamp::now();
        // A plan that is only looked at must come out the same each time.
        let time = if cluster.lock.is_some() { fleet.observed.now } else { preview_time() };
        wanted.set_template_times(time, renews_times);
        let before = std::mem::replace(&mut cluster.record, wanted.clone());
        Ok(Self {
            layout: cluster.layout(),
            cluster,
            before,
            wanted,
            intent,
            catalog,
            fleet,
            plan: Plan::default(),
            prediction: Prediction::default(),
            foreign: Foreign::default(),
            objects: ObjectDrift::default(),
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The request, as the history will show it.
    pub fn description(&self) -> &str {
        &self.intent.description
    }

    /// What stays although the file does not ask for it.
    pub fn retained(&self) -> &[Retained] {
        &self.intent.retained
    }

    /// Whether the API is taken to be down until the plan's own steps bring it back.
    fn awaits_api(&self) -> bool {
        let record = &self.cluster.record;
        record.has_moved_master() || record.has_lost_its_masters()
    }

    /// The planner's inputs, with the record that the plan starts from.
    pub(crate) fn inputs(&self) -> Inputs<'_> {
        let Self { cluster, intent, fleet, catalog, layout, .. } = self;
        planner_inputs(cluster, &intent.goal, &fleet.observed, catalog, layout)
    }

    /// Brings the cluster's record, in memory, into line with all that has been observed so far.
    pub(crate) fn take_in_facts(&mut self) {
        self.cluster.record = self.fleet.observed.correct(&self.wanted);
    }

    pub(crate) fn replan(&mut self) -> Result<(), Diagnostics> {
        let is_given_up = |id: &HostId, is_gone: bool| {
            // A host that is there and refuses the login can still be cleaned, so it is not given up.
            !self.wanted.hosts[id].leaving
                || self.intent.force
                || (is_gone && !self.intent.ends_cluster())
        };
        let lost = self.fleet.lost.iter().filter(|(id, loss)| is_given_up(id, loss.is_gone));
        self.fleet.observed.unreachable = lost.map(|(id, _)| *id).collect();
        self.plan = caulk_plan::plan(Inputs { record: &self.wanted, ..self.inputs() })?;
        if self.intent.spent_uninstalls.forget_before(&self.plan, &mut self.wanted) {
            self.take_in_facts();
            return self.replan();
        }
        Ok(require_in_plan(&self.plan)?)
    }
}

pub(crate) fn planner_inputs<'a>(
    cluster: &'a Cluster<'_>,
    goal: &'a Goal,
    observed: &'a Observed,
    catalog: &'a StoreCatalog,
    layout: &'a Layout,
) -> Inputs<'a> {
    Inputs {
        record: &cluster.record,
        goal,
        observed,
        catalog,
        layout,
        limits: &cluster.context.limits,
        template_seed: &cluster.credentials.template_seed,
        concealed: cluster.concealed(),
        is_root: cluster.context.is_root,
    }
}
