//! The secrets of a cluster: which values they are, and which of them this machine lacks.

use caulk_base::Diagnostic;
use caulk_plan::{Plan, Task};
use caulk_secrets::Mask;
use caulk_spec::{Concealed, Env, Spec, mask, require_secret};

use crate::{Cluster, Proposal};

impl Cluster<'_> {
    /// Makes `mask` hide each secret that this machine knows the cluster to have, or to have had.
    pub fn teach(&self, mask: &Mask) {
        self.concealed().teach(mask);
        self.record.apps.iter().for_each(|app| mask::add_env(mask, &app.env));
        self.teach_typed(mask);
    }

    fn teach_typed(&self, mask: &Mask) {
        mask::add_spec(mask, self.spec());
        let typed =
            self.spec().registry.secrets().filter_map(|it| self.credentials.reveal(it).ok());
        typed.chain(self.credentials.registry_password.clone()).for_each(|it| mask.add(&it));
    }

    pub(crate) fn mask(&self) -> Mask {
        let mask = Mask::default();
        self.teach(&mask);
        mask
    }

    /// The same for two operators only if they know the same secrets of the Spec and of `once`.
    pub(crate) fn digest_of_secrets(&self, once: &Env) -> String {
        let mask = Mask::default();
        self.concealed().held_by(self.spec()).teach(&mask);
        self.teach_typed(&mask);
        mask::add_whole_env(&mask, once);
        mask.digest(&self.credentials.template_seed)
    }

    /// The recorded Spec with references in place of secrets. With `shows_typed`, a credential that
    /// was given as a plain value stays one.
    pub fn spec_to_show(&self, shows_typed: bool) -> Result<Spec, Diagnostic> {
        let mut referable = self.concealed().held_by(self.spec());
        if !shows_typed {
            referable.add_typed(self.spec())?;
        }
        referable.conceal_in(self.spec().clone())
    }

    /// Takes in a file's secrets, and gives its references the values that the recorded Spec has.
    pub(crate) fn reveal_file(
        &mut self,
        mut file: Spec,
        own: &Concealed,
    ) -> Result<Spec, Diagnostic> {
        if file.reference_to_secret().is_some() {
            let mut referable = self.concealed().held_by(self.spec());
            referable.add_typed(self.spec())?;
            file = referable.reveal_in(file)?;
            file.require_secrets()?;
        }
        self.credentials.learn(own, &mut self.record)?;
        Ok(file)
    }
}

impl Proposal<'_> {
    /// Adds the values that this run replaces, the images' own env, and `--once` values.
    pub(crate) fn teach(&self, mask: &Mask) {
        self.cluster.teach(mask);
        mask::add_spec(mask, &self.before.spec);
        self.plan.tasks().for_each(|task| mask::add_env(mask, &task.env));
    }

    pub(crate) fn mask(&self) -> Mask {
        let mask = Mask::default();
        self.teach(&mask);
        mask
    }

    /// What must not stay in a host's output. A `--once` value is never kept, whatever its name.
    pub(crate) fn mask_for_kept_output(&self) -> Mask {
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
