//! Changes as text, in the layout of the helm-diff plugin, with secrets hidden.

use std::time::Duration;

use caulk_secrets::{HIDDEN, Mask};
use caulk_yaml::Node;
use serde_json::json;
use similar::{ChangeTag, DiffTag, TextDiff};

use super::objects::{Change, Id, Object};
use super::settings::Settings;
use crate::Release;
use crate::run::DiffFormat;

/// After this time the search for the shortest diff stops. The diff is still correct, but may be
/// longer.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn write(
    release: &Release,
    changes: &[Change<'_>],
    settings: &Settings,
    mask: &Mask,
) -> String {
    if settings.flags.is_suppressed {
        return String::new();
    }
    let Release { name, chart, namespace, .. } = release;
    let mut text = format!("Comparing release={name}, chart={chart}, namespace={namespace}\n");
    let mut listed = Vec::new();
    for change in changes {
        let Id { namespace, name, kind, api } = change.id;
        let (done, code) = outcome(change);
        let title = format!("{namespace}, {name}, {kind} ({api})");
        match settings.flags.format {
            DiffFormat::Lines => {
                let verb = if done == "changed" { "has" } else { "has been" };
                text += &format!("{title} {verb} {done}:\n{}\n", body(change, settings, mask));
            }
            DiffFormat::Simple => text += &format!("{title} to be {done}.\n"),
            DiffFormat::Json => {
                listed.push(json!({"api": api, "kind": kind, "namespace": namespace, "name": name, "change": code}));
            }
        }
    }
    let count = |code| changes.iter().filter(|change| outcome(change).1 == code).count();
    match settings.flags.format {
        DiffFormat::Lines => {}
        DiffFormat::Simple => {
            let [add, change, destroy] = ["ADD", "MODIFY", "REMOVE"].map(count);
            text += &format!("Plan: {add} to add, {change} to change, {destroy} to destroy.\n");
        }
        DiffFormat::Json => text += &format!("{:#}\n", json!(listed)),
    }
    if settings.flags.show_secrets { text } else { mask.hide(&text).into_owned() }
}

fn outcome(change: &Change<'_>) -> (&'static str, &'static str) {
    match (change.old, change.new) {
        (None, _) => ("added", "ADD"),
        (_, None) => ("removed", "REMOVE"),
        _ => ("changed", "MODIFY"),
    }
}

fn body(change: &Change<'_>, settings: &Settings, mask: &Mask) -> String {
    let flags = &settings.flags;
    let kind = &change.id.kind;
    if flags.suppressed_kinds.contains(kind) {
        return format!("+ Changes suppressed on sensitive content of type {kind}\n");
    }
    let text = |own: Option<&Object>, other, mark| match own {
        Some(own) if kind == "Secret" && !flags.show_secrets => redacted(own, other, mark),
        _ => own.map(|own| own.text.clone()).unwrap_or_default(),
    };
    let old = text(change.old, change.new, "(hidden, old)");
    let new = text(change.new, change.old, "(hidden, new)");
    // Whole objects are masked, since the start of a private key may lie outside the context shown.
    let shown =
        [&old, &new].map(|text| if flags.show_secrets { text.into() } else { mask.hide(text) });
    let [old, new, shown_old, shown_new] = [old.as_str(), new.as_str(), &shown[0], &shown[1]]
        .map(|text| text.split_terminator('\n').collect::<Vec<_>>());

    let mut lines = Vec::new();
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    for step in diff.ops() {
        // A line that a secret replaces is probably the old secret, which the mask does not know.
        let was_secret = step.tag() == DiffTag::Replace
            && !flags.show_secrets
            && new[step.new_range()].iter().any(|line| mask.finds(line));
        for line in
            diff.iter_changes(step).filter(|line| !settings.suppressed_lines.is_match(line.value()))
        {
            let is_hidden = was_secret && line.tag() == ChangeTag::Delete;
            let text = match line.new_index() {
                Some(index) => shown_new[index],
                None => line.old_index().map_or("", |index| shown_old[index]),
            };
            lines.push((line.tag(), if is_hidden { without_value(text) } else { text.to_owned() }));
        }
    }
    in_context(&lines, flags.context)
}

/// A Secret whose values say only whether they differ from those of the `other` revision.
fn redacted(secret: &Object, other: Option<&Object>, mark: &str) -> String {
    let mut node = secret.node.clone();
    for field in ["data", "stringData"] {
        let Some(data) = node.get_mut(field).filter(|data| !data.is_null()) else { continue };
        let Some(values) = data.as_mapping_mut() else {
            *data = Node::string(HIDDEN);
            continue;
        };
        for (key, value) in values.iter_mut() {
            let is_same = other.and_then(|other| other.node.get(field)?.get(key)) == Some(value);
            *value = Node::string(if is_same { "(hidden)" } else { mark });
        }
    }
    caulk_yaml::emit(&node)
}

fn without_value(line: &str) -> String {
    let indentation = line.len() - line.trim_start().len();
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || " -_./".contains(c));
    let shown_bytes =
        line.find(": ").filter(|end| is_key(&line[..*end])).map_or(indentation, |end| end + 2);
    format!("{}{HIDDEN}", &line[..shown_bytes])
}

fn in_context(lines: &[(ChangeTag, String)], context: Option<usize>) -> String {
    let changed: Vec<usize> =
        (0..lines.len()).filter(|at| lines[*at].0 != ChangeTag::Equal).collect();
    let is_near = |at: usize, reach: usize| {
        let next = changed.partition_point(|change| *change < at.saturating_sub(reach));
        changed.get(next).is_some_and(|change| *change <= at.saturating_add(reach))
    };
    let mut text = String::new();
    let mut is_skipping = false;
    for (at, (tag, line)) in lines.iter().enumerate() {
        let is_shown = is_near(at, context.unwrap_or(usize::MAX));
        if is_shown {
            text += &format!("{tag} {line}\n");
        } else if !is_skipping {
            text += "...\n";
        }
        is_skipping = !is_shown;
    }
    text
}
