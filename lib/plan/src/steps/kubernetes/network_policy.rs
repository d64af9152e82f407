//! Keeps NetworkPolicies off a Pod network that would not enforce them.

use caulk_base::Diagnostic;
use caulk_kubeadm::NodeOp;
use caulk_kubeadm::network_policy::{MEND, PROBLEM};
use caulk_objects::network_policy::is_network_policy;
use caulk_spec::record::{Created, StepKey, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::{Plan, Reason};

/// ValidatingAdmissionPolicy is stable from this minor version on.
const ADMISSION_POLICY_SINCE: u32 = 30;

/// The error for a launch that holds `policy`.
pub fn unenforced_policy(policy: &Created) -> Diagnostic {
    Diagnostic::error(format!("it holds {policy}, and {PROBLEM}")).help(MEND)
}

/// This finds those in manifests. What a chart renders is known only to helm.
pub(crate) fn refuse_in_launches(plan: &mut Plan) {
    if !plan.kubernetes.as_ref().is_some_and(|it| it.refuses_network_policy) {
        return;
    }
    for step in &plan.steps {
        let lines = step.tasks.iter().flat_map(|task| task.remaining_lines());
        let is_policy = |it: &&Created| matches!(it, Created::Object(it) if is_network_policy(it));
        if let Some(policy) = lines.flat_map(|line| &line.creates).find(is_policy) {
            plan.refusals.push(unenforced_policy(policy).context(&step.title));
        }
    }
}

/// Makes the API server itself refuse those that a script or a person sends.
pub(super) fn set_admission_policy(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let refuses = wanted.model.refuses_network_policy
        && wanted.safeguards.may_have_admission_policy
        && wanted.model.version.is_at_least(ADMISSION_POLICY_SINCE);
    let key = StepKey::of_cluster(StepKind::AdmissionPolicy);
    let was_begun = wanted.inputs.record.steps.contains_key(&key);
    if cluster.state.is_none() || !(refuses || was_begun) {
        return Ok(());
    }
    let progress = wanted.inputs.progress();
    let reason = if was_begun { Reason::Changed } else { Reason::New };
    let mut task = progress.resumable(key, cluster.control_plane_host()?, reason, &json!(refuses));
    if progress.is_due(&task) {
        task.lines = vec![wanted.line(&NodeOp::RefuseNetworkPolicies(refuses))];
        let verb = if refuses { "refuse" } else { "take" };
        out.add(
            StepKind::AdmissionPolicy,
            format!("let the API {verb} NetworkPolicies"),
            vec![task],
        );
    }
    Ok(())
}
