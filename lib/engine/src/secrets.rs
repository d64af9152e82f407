//! The secrets of a cluster: which values they are, and which of them this machine lacks.

use caulk_base::Diagnostic;
use caulk_plan::{Plan, Task};
use caulk_secrets::Mask;
use caulk_spec::{Credentials, Env, Record, Secret, Spec, mask, require_secret};

use crate::Proposal;

/// The secrets that a record refers to, as far as this machine has their values.
#[derive(Clone, Copy)]
pub struct Secrets<'a> {
    pub(crate) record: &'a Record,
    pub(crate) credentials: &'a Credentials,
}

impl Secrets<'_> {
    /// Makes `mask` hide each secret that this machine knows the cluster to have, or to have had.
    pub fn add_to_mask(&self, mask: &Mask) {
        self.credentials.concealed.add_to_mask(mask);
        self.record.apps.iter().for_each(|app| mask::add_env(mask, &app.env));
        self.add_typed_to_mask(mask);
    }

    fn add_typed_to_mask(&self, mask: &Mask) {
        mask::add_spec(mask, &self.record.spec);
        let typed =
            self.record.spec.registry.secrets().filter_map(|it| self.credentials.reveal(it).ok());
        typed.chain(self.credentials.registry_password.clone()).for_each(|it| mask.add(&it));
    }

    pub(crate) fn mask(&self) -> Mask {
        let mask = Mask::default();
        self.add_to_mask(&mask);
        mask
    }

    /// The same for two operators only if they know the same secrets of the Spec and of `once`.
    pub(crate) fn digest(&self, once: &Env) -> String {
        let mask = Mask::default();
        self.credentials.concealed.held_by(&self.record.spec).add_to_mask(&mask);
        self.add_typed_to_mask(&mask);
        mask::add_whole_env(&mask, once);
        mask.digest(&self.credentials.template_seed)
    }

    /// The recorded Spec with references in place of secrets. With `shows_typed`, a credential that
    /// was given as a plain value stays one.
    pub fn spec_to_show(&self, shows_typed: bool) -> Result<Spec, Diagnostic> {
        let mut referable = self.credentials.concealed.held_by(&self.record.spec);
        if !shows_typed {
            referable.add_typed(&self.record.spec)?;
        }
        referable.conceal_in(self.record.spec.clone())
    }

    /// The recorded hosts with their passwords and keys spelt out, to outlast a change of record.
    pub fn logins(&self) -> Result<Spec, Diagnostic> {
        let Spec { ssh, hosts, .. } = self.record.spec.clone();
        let mut spec = Spec { ssh, hosts, ..Spec::default() };
        for secret in spec.secrets_mut() {
            *secret = Secret::Typed(self.credentials.reveal(secret)?);
        }
        Ok(spec)
    }
}

impl Proposal<'_> {
    /// Adds the values that this run replaces, the images' own env, and `--once` values.
    pub(crate) fn add_to_mask(&self, mask: &Mask) {
        self.cluster.secrets().add_to_mask(mask);
        mask::add_spec(mask, &self.before.spec);
        self.plan.tasks().for_each(|task| mask::add_env(mask, &task.env));
    }

    pub(crate) fn mask(&self) -> Mask {
        let mask = Mask::default();
        self.add_to_mask(&mask);
        mask
    }

    /// What must not stay in a host's output. A `--once` value is never kept, whatever its name.
    pub(crate) fn mask_for_stored_output(&self) -> Mask {
        let mask = self.mask();
        mask::add_whole_env(&mask, &self.intent.goal.once);
        mask
    }
}

/// Refuses a plan that would give a host a reference in place of its secret. The Spec has been
/// checked, but an app is deleted with the env and the commands that the record has for it.
pub(crate) fn require_in_plan(plan: &Plan) -> Result<(), Diagnostic> {
    for step in &plan.steps {
        for task in step.tasks.iter().filter(|task| will_run_lines(task)) {
            let texts = task.lines.iter().map(|line| line.text.clone());
            let checked =
                task.env.assignments().chain(texts).try_for_each(|it| require_secret(&it));
            checked.map_err(|error| error.context(&step.title))?;
        }
    }
    Ok(())
}

fn will_run_lines(task: &Task) -> bool {
    task.reaches_host && !task.remaining_lines().is_empty()
}
