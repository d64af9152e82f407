//! Deletes a Job so that a launch can make it anew, since the server lets no Job's Pods change.

use caulk_base::Diagnostic;
use caulk_host::Place;
use caulk_objects::live::{Live, resource};
use caulk_plan::Removal;
use caulk_spec::record::Object;

use super::Result;
use super::api::{Api, output};
use super::ledger::Ledger;
use super::review::Review;

/// A Job of caulk's that differs from its manifest in a field that cannot change.
pub(crate) struct ChangedJob {
    live: Live,
    /// The volume claims that it owns.
    pub(crate) losses: Vec<Removal>,
}

impl ChangedJob {
    pub(crate) fn name(&self) -> String {
        self.live.id().to_string()
    }

    /// A Pod that cannot start is active too, so only one that is ready counts.
    pub(crate) fn is_running(&self) -> bool {
        self.live.value["status"]["ready"].as_u64().is_some_and(|pods| pods > 0)
    }
}

pub(super) fn is_job(object: &Object) -> bool {
    object.group == "batch" && object.kind == "Job"
}

/// Whether kubectl or helm has said that the server refused to change a Job of this name.
pub(crate) fn is_refused(job: &Object, said: &str) -> bool {
    ["Job", "Job.batch"].into_iter().any(|kind| {
        let start = format!("{kind} \"{}\" is invalid", job.name);
        said.split(&start).skip(1).any(|rest| {
            let causes = rest.split("\" is invalid").next().unwrap_or_default();
            causes.contains("field is immutable")
        })
    })
}

impl Ledger {
    /// Fails if the Job is not caulk's to delete. Returns `None` if it has gone.
    pub(crate) fn review_job(&self, api: &mut Api<'_>, job: &Object) -> Result<Option<ChangedJob>> {
        let access = api.access;
        let mut review = Review::new(api, self);
        let Some(live) = review.find([job])?.pop() else { return Ok(None) };
        let id = live.id();
        let reason = if self.borrowed.has(&id, access) || !self.is_ours(&live, access) {
            Some("caulk did not make it")
        } else {
            live.has_keep_policy().then_some("its helm.sh/resource-policy is keep")
        };
        if let Some(reason) = reason {
            let message = format!("{id} cannot be changed, and is not made anew, since {reason}");
            let help = "delete it with kubectl, or give the new Job another name";
            return Err(Diagnostic::error(message).help(help).into());
        }
        review.destroy(&[&live])?;
        Ok(Some(ChangedJob { losses: review.verdict.losses, live }))
    }
}

impl Api<'_> {
    pub(crate) fn delete_job(&mut self, job: &ChangedJob) -> Result<()> {
        let object = &job.live.object;
        let words = ["delete", "--ignore-not-found", "--timeout=30s", &resource(object)];
        let command = self.access.kubectl(&words, object.namespace.as_ref());
        let answer = self.run(Place::Folder("/"), vec![command])?.remove(0);
        output("kubectl delete", answer).map(drop)
    }
}
