//! Every step with its commands, files and variables.

use caulk_engine::report::{PlanReport, StepReport, TaskReport};

pub(super) fn steps(report: &PlanReport) -> String {
    report.steps.iter().zip(1..).map(|(step, number)| step_text(step, number)).collect()
}

/// Hosts that get the same are shown together.
fn step_text(step: &StepReport, number: usize) -> String {
    let alike = |a: &TaskReport, b: &TaskReport| {
        (a.reason, &a.env, &a.files, &a.lines) == (b.reason, &b.env, &b.files, &b.lines)
    };
    let mut text = format!("{number}. {}\n", step.title);
    if let Some(grant) = &step.grant {
        text += &format!("   first on {}\n{}", grant.host, indented(&format!("$ {}", grant.line)));
    }
    for tasks in step.hosts.chunk_by(alike) {
        let hosts: Vec<&str> = tasks.iter().map(|task| task.host.as_str()).collect();
        let task = &tasks[0];
        text += &format!("   on {} ({})\n", hosts.join(", "), task.reason);
        for file in &task.files {
            text += &indented(&format!("file {}\n{}", file.path, file.diff.trim_end_matches('\n')));
        }
        task.env.iter().for_each(|assignment| text += &indented(&format!("env {assignment}")));
        task.lines.iter().for_each(|line| text += &indented(&format!("$ {line}")));
    }
    text
}

fn indented(lines: &str) -> String {
    format!("     {}\n", lines.replace('\n', "\n       "))
}
