//! Refuses a value that could not reach the process that it is meant for.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_base::shell::is_reserved;
use caulk_spec::record::StepKind;
use caulk_spec::{Command, Env, Program};

use crate::{Inputs, Line, Plan, Task};

/// Linux passes no longer argument or variable to a process.
const LONGEST_STRING: usize = 128 * 1024 - 1;
/// Linux passes 2 MiB in all under the usual limit on the stack. The rest is for the base env.
const LARGEST_TOTAL: usize = (2048 - 64) * 1024;
/// Each string also costs its terminator and a pointer.
const OVERHEAD: usize = 9;

pub(crate) fn check(inputs: Inputs<'_>, plan: &Plan) -> Result<(), Diagnostic> {
    let mut checked = HashSet::new();
    for step in &plan.steps {
        for task in step.tasks.iter().filter(|task| !task.remaining_lines().is_empty()) {
            check_sizes(task).map_err(|error| error.context(&step.title))?;
            // A name that was accepted once must not stand in the way of a removal.
            if !matches!(step.kind, StepKind::Run | StepKind::Launch) {
                continue;
            }
            for key in task.env.keys().filter(|key| is_reserved(key) && is_given(inputs, key)) {
                let is_lost = task.lines.iter().any(|line| reads_variable(line, key))
                    || (checked.insert(key) && !is_taken_otherwise(inputs, key, task)?);
                if is_lost {
                    return Err(reserved(key).context(&step.title));
                }
            }
        }
    }
    Ok(())
}

/// Whether the user has set the key. An image's own `ENV` is not theirs to change.
fn is_given(inputs: Inputs<'_>, key: &str) -> bool {
    let spec = &inputs.record.spec;
    let mut layers: Vec<&Env> = vec![&spec.env, &inputs.goal.once];
    layers.extend(spec.image.iter().map(|entry| &entry.env));
    layers.extend(spec.hosts.iter().map(|host| &host.env));
    for app in &spec.apps {
        layers.push(&app.env);
        layers.extend(app.launch.shell.iter().map(|shell| &shell.envs));
    }
    layers.iter().any(|env| env.contains(key))
}

/// Whether a `$(KEY)` or a template takes the value, neither of which needs a shell's variable.
fn is_taken_otherwise(inputs: Inputs<'_>, key: &str, task: &Task) -> Result<bool, Diagnostic> {
    let spec = &inputs.record.spec;
    let reference = format!("$({key})");
    if serde_json::json!(spec).to_string().contains(&reference) {
        return Ok(true);
    }
    for entry in &spec.image {
        let image = inputs.image(entry, task.host())?;
        let (Command::Argv(words) | Command::Lines(words)) =
            Command::default_of(&image.description);
        let of_apps = image.description.apps.iter().flat_map(|app| &app.cmds);
        if words.iter().chain(of_apps).any(|word| word.contains(&reference)) {
            return Ok(true);
        }
        let root = Default::default();
        for file in image.below(&root).filter(|file| file.path.as_str().ends_with(".tmpl")) {
            let text = image.read(&file.path, inputs.limits.file_bytes)?;
            let text = String::from_utf8_lossy(text.as_deref().unwrap_or_default());
            if [".", "\""].iter().any(|before| has_name(&text, before, key)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn reserved(key: &str) -> Diagnostic {
    Diagnostic::error(format!("the shell sets {key} itself, so your value would not arrive"))
        .help(format!("use another name, or take the value with $({key}) or in a template"))
}

fn reads_variable(line: &Line, key: &str) -> bool {
    matches!(&line.program, Program::Shell(_))
        && ["$", "${"].iter().any(|before| has_name(&line.text, before, key))
}

/// Whether `text` has `before` followed by exactly the name `key`.
fn has_name(text: &str, before: &str, key: &str) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    text.split(&format!("{before}{key}")).skip(1).any(|rest| !goes_on(rest))
}

fn check_sizes(task: &Task) -> Result<(), Diagnostic> {
    let too_long = |what: &str, limit: &str| {
        Diagnostic::error(format!("{what} is longer than the {limit} that a process can be given"))
            .help("pass it in a file, with a Config or appFiles")
    };
    let mut env_size = 0;
    for (key, value) in task.env.exported() {
        if key.len() + value.len() >= LONGEST_STRING {
            return Err(too_long(&format!("the value of {key}"), "128 KiB"));
        }
        env_size += key.len() + 1 + value.len() + OVERHEAD;
    }
    for line in task.remaining_lines() {
        let size = match &line.program {
            Program::Argv(words) if words.iter().any(|word| word.len() > LONGEST_STRING) => {
                return Err(too_long("an argument", "128 KiB"));
            }
            Program::Argv(words) => words.iter().map(|word| word.len() + OVERHEAD).sum(),
            Program::Shell(text) => text.len(),
        };
        if env_size + size > LARGEST_TOTAL {
            return Err(too_long("the line with its values and its env", "2 MiB"));
        }
    }
    Ok(())
}
