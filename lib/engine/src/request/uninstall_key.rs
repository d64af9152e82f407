//! `-e uninstall=…`, which tells the published sealos applications to remove themselves.
//!
//! It stays in the record while its image is left alone, so that `apply` finds nothing to do and can
//! finish a removal that was cut off. It is forgotten before the image runs for any other reason.

use std::collections::BTreeSet;

use caulk_plan::{Plan, Reason};
use caulk_spec::record::StepKind;
use caulk_spec::{Entry, Env, Record};

use super::{EnvRequest, Request};

const KEY: &str = "uninstall";

/// The entries that have the key from an earlier command line, and not from this one or from a file.
#[derive(Default)]
pub(crate) struct SpentUninstalls(BTreeSet<String>);

impl SpentUninstalls {
    /// `given` is what this command line sets.
    pub(super) fn of(record: &Record, given: &EnvRequest) -> Self {
        let is_spent = |entry: &&Entry| {
            let in_file = record.last_file.entry(entry.id());
            has_key(&entry.env)
                && !has_key(&given.set_for(entry))
                && !in_file.is_some_and(|entry| has_key(&entry.env))
        };
        Self(record.spec.image.iter().filter(is_spent).map(|it| it.id().to_owned()).collect())
    }

    /// Forgets the key for the entries that the plan would start. Returns whether there were any.
    pub(crate) fn forget_before(&mut self, plan: &Plan, record: &mut Record) -> bool {
        let starts = plan.tasks().filter(|task| {
            matches!(task.key.kind, StepKind::Run | StepKind::Launch)
                && task.reason != Reason::Resumed
        });
        self.forget(starts.filter_map(|task| task.key.image.as_deref()), &mut record.spec.image)
    }

    pub(super) fn forget<'i>(
        &mut self,
        ids: impl Iterator<Item = &'i str>,
        entries: &mut [Entry],
    ) -> bool {
        let due: BTreeSet<String> = ids.filter_map(|id| self.0.take(id)).collect();
        for entry in entries.iter_mut().filter(|entry| due.contains(entry.id())) {
            let keys: Vec<String> = entry.env.keys().filter(is_key).map(str::to_owned).collect();
            keys.iter().for_each(|key| _ = entry.env.unset(key));
        }
        !due.is_empty()
    }
}

impl Request {
    /// What its command line sets.
    pub(super) fn env(&self) -> EnvRequest {
        match self {
            Self::Run(request) => request.env.clone(),
            Self::Apply(request) => request.env.clone(),
            _ => EnvRequest::default(),
        }
    }
}

fn is_key(key: &&str) -> bool {
    key.eq_ignore_ascii_case(KEY)
}

fn has_key(env: &Env) -> bool {
    env.keys().any(|key| is_key(&key))
}
