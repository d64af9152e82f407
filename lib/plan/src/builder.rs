//! A plan while it is being made.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_spec::record::StepKind;
use caulk_spec::{Command, Env};

use crate::{Line, Plan, Step, Task};

#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) plan: Plan,
    warned: HashSet<String>,
}

impl Builder {
    /// Adds a step, unless no host has work in it.
    pub(crate) fn add(&mut self, kind: StepKind, title: impl Into<String>, tasks: Vec<Task>) {
        self.push(Step::new(kind, title.into(), tasks));
    }

    pub(crate) fn push(&mut self, step: Step) {
        if !step.tasks.is_empty() {
            self.plan.steps.push(step);
        }
    }

    /// Says a thing once, however many hosts it holds for.
    pub(crate) fn warn(&mut self, warning: Diagnostic) {
        if self.warned.insert(warning.to_string()) {
            self.plan.warnings.push(warning);
        }
    }

    /// The lines of a command, with a warning for each surprise in their expansion.
    pub(crate) fn expand(
        &mut self,
        command: &Command,
        env: &Env,
        owner: &str,
    ) -> Result<Vec<Line>, Diagnostic> {
        let mut remarks = Vec::new();
        let programs = command.expand(env, &mut remarks)?;
        remarks.iter().for_each(|remark| self.warn(Diagnostic::from(remark).context(owner)));
        let texts = command.masked_texts().into_iter();
        Ok(texts.zip(programs).map(|(text, program)| Line::new(program, text)).collect())
    }
}
