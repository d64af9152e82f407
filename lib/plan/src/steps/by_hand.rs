//! Steps that the user says are done.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_spec::record::StepKind;

use crate::{Inputs, Plan, Reason, Step, Task};

/// Where a step was begun, only that is taken as done, and not its turn on other hosts.
pub(crate) fn mark_done(inputs: Inputs<'_>, plan: &mut Plan) -> Result<(), Diagnostic> {
    let Inputs { record, goal, .. } = inputs;
    for name in &goal.done_by_hand {
        let steps = plan.steps.iter_mut().filter(|step| is_named(step, name));
        let mut tasks: Vec<&mut Task> = steps.flat_map(|step| &mut step.tasks).collect();
        let was_begun = |task: &&mut Task| record.attempt(&task.key).is_some();
        if tasks.iter().any(was_begun) {
            // A later pass of an upgrade has the same keys again, and was not begun.
            let mut keys = HashSet::new();
            tasks.retain(|task| was_begun(task) && keys.insert(task.key.clone()));
        }
        for task in &mut tasks {
            task.reason = Reason::DoneByHand;
            task.attempt.lines_done = task.lines.len();
            task.attempt.job = None;
        }
        if tasks.is_empty() {
            return Err(no_such_step(plan, name));
        }
    }
    Ok(())
}

/// A slip in a name must not run the very line that was to be left out.
fn no_such_step(plan: &Plan, name: &str) -> Diagnostic {
    let steps = plan.steps.iter().filter(|step| has_lines(step));
    let titles: Vec<String> = steps.map(|step| format!("`{}`", step.title)).collect();
    let help = match titles.as_slice() {
        [] => "no step has lines to run; leave the option out".to_owned(),
        _ => format!("name an image, an app, or one of {}", titles.join(", ")),
    };
    let message = format!("--mark-done names {name}, which has no step in this plan");
    Diagnostic::error(message).help(help)
}

fn is_named(step: &Step, name: &str) -> bool {
    let owner = step.tasks.first().and_then(|task| match step.kind {
        StepKind::Run => task.key.image.as_deref(),
        _ => task.key.app.as_deref(),
    });
    let titles = [name.to_owned(), format!("run {name}")];
    has_lines(step) && (owner == Some(name) || titles.contains(&step.title))
}

fn has_lines(step: &Step) -> bool {
    step.tasks.iter().any(|task| !task.lines.is_empty())
}
