//! A plan as text: short for a person who is to say yes to it, and whole with `-v`.

mod foreign;
mod short;
mod whole;

use caulk_engine::report::{DriftKind, DriftReport, PlanReport};

pub(crate) use self::foreign::text as foreign_files;
use super::{Palette, Verbosity, printable};

/// Each line has its end. The text is printable but for the palette's colours.
pub(crate) fn text(report: &PlanReport, palette: Palette) -> String {
    let has_work = !(report.steps.is_empty() && report.removals.is_empty());
    if has_work && Verbosity::chosen() != Verbosity::Verbose {
        return short::text(report, palette);
    }
    let text = drift(report) + &whole::steps(report) + &consents(report);
    let text = if text.is_empty() { nothing_to_do(&report.unknown) + "\n" } else { text };
    printable(&text).into_owned()
}

fn drift(report: &PlanReport) -> String {
    report.drift.iter().map(|it| drift_text(it) + "\n").collect()
}

/// All that needs a yes. No plan leaves any of it out.
fn consents(report: &PlanReport) -> String {
    let mut text = String::new();
    let removals: Vec<String> =
        report.removals.iter().map(|what| format!("{} {}", what.kind, what.name)).collect();
    if !removals.is_empty() {
        text += &format!("This removes: {}\n", removals.join(", "));
        text += &foreign_files(&report.foreign_files);
    }
    text.extend(report.repeats.iter().map(|repeat| format!("{repeat}\n")));
    text
}

pub(crate) fn nothing_to_do(unknown_hosts: &[String]) -> String {
    match unknown_hosts {
        [] => "Nothing to do.".to_owned(),
        hosts => {
            format!("Nothing to do by the record. The state of {} is unknown.", hosts.join(", "))
        }
    }
}

pub(crate) fn drift_text(drift: &DriftReport) -> String {
    let host = &drift.host;
    let image = drift.image.as_deref().unwrap_or_default();
    match drift.kind {
        DriftKind::Reinstalled => format!("{host} has lost all that caulk put there"),
        DriftKind::Behind => format!("{host} has lost the latest of what caulk did there"),
        DriftKind::Replaced => {
            format!("{host} is another machine now; `caulk delete` and `caulk add` take it in")
        }
        DriftKind::Objects => {
            let mut text =
                format!("objects of {} were changed:", drift.app.as_deref().unwrap_or_default());
            for object in &drift.objects {
                text += &format!(
                    "\n  {}{}",
                    object.object,
                    if object.missing { " is missing" } else { "" }
                );
                text.extend(object.diff.lines().map(|line| format!("\n    {line}")));
            }
            text
        }
        DriftKind::Files if drift.paths.is_empty() => {
            format!("on {host}, the pristine copy of {image} was changed")
        }
        DriftKind::Files => {
            format!("on {host}, files of {image} were changed: {}", drift.paths.join(", "))
        }
    }
}
