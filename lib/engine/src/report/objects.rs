//! Drift of objects, fit to be shown.

use caulk_objects::drift::{Change, Step};
use caulk_secrets::Mask;
use caulk_spec::mask::{HIDDEN, is_sensitive};
use serde::Serialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::apps::Differences;

/// A release or an object that is not as its app declares it.
#[derive(Serialize)]
pub struct ObjectReport {
    pub object: String,
    pub missing: bool,
    /// Each changed field, with `-` before what is there now and `+` before what is declared.
    pub diff: String,
}

pub(super) fn of(differences: &Differences, mask: &Mask) -> Vec<ObjectReport> {
    let releases = differences.missing_releases.iter();
    let releases = releases.map(|it| ObjectReport {
        object: it.to_string(),
        missing: true,
        diff: String::new(),
    });
    let objects = differences.objects.iter().map(|object| ObjectReport {
        object: object.id.to_string(),
        missing: object.is_missing(),
        diff: object.changes.iter().map(|change| diff(change, object.is_secret(), mask)).collect(),
    });
    releases.chain(objects).collect()
}

/// Nothing knows the value that somebody has put in a secret's place, so where one side holds a
/// secret, both are hidden.
fn diff(change: &Change, is_in_secret: bool, mask: &Mask) -> String {
    let [live, declared] = [&change.live, &change.declared].map(text);
    let name = match change.path.last() {
        Some(Step::Field(name)) => name.as_str(),
        _ => "",
    };
    let is_named_secret = |step: &Step| match step {
        Step::Field(name) | Step::Item { value: Value::String(name), .. } => is_sensitive(name),
        _ => false,
    };
    let holds_secret =
        |text: &String| mask.document(name, text).iter().map(String::as_str).ne(text.lines());
    let mut shown = format!("{}\n", change.field());
    if is_in_secret
        || change.path.iter().rev().take(2).any(is_named_secret)
        || [&live, &declared].into_iter().any(holds_secret)
    {
        return format!("{shown}-{HIDDEN}\n+{HIDDEN}\n");
    }
    let lines = TextDiff::from_lines(&live, &declared);
    for line in lines.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal) {
        shown += &format!("{}{}", line.tag(), line.value());
    }
    shown
}

/// The value as whole lines.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.ends_with('\n') => text.clone(),
        Value::String(text) => format!("{text}\n"),
        other => serde_yaml::to_string(other).unwrap_or_default(),
    }
}
