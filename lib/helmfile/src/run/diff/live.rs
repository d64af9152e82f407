//! Reads the live state of a release's objects, for `--three-way-merge`.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_yaml::{Node, Scalar, Version};
use serde_json::Value;

/// The fields below which the cluster rewrites quantities, as `0.5` to `500m`.
const QUANTITIES: [&str; 9] = [
    "default",
    "defaultRequest",
    "hard",
    "limits",
    "max",
    "min",
    "requests",
    "sizeLimit",
    "target",
];

/// The objects that `helm status` found.
pub(super) struct Live<'a> {
    namespace: &'a str,
    by_kind_and_name: HashMap<(&'a str, &'a str), Vec<&'a Value>>,
}

impl<'a> Live<'a> {
    pub(super) fn of(record: &'a Value) -> Self {
        let text = |value: &'a Value| value.as_str().unwrap_or_default();
        let groups = record["info"]["resources"].as_object().into_iter().flat_map(|it| it.values());
        let mut by_kind_and_name = HashMap::<_, Vec<_>>::new();
        for object in groups.filter_map(Value::as_array).flatten() {
            let key = (text(&object["kind"]), text(&object["metadata"]["name"]));
            by_kind_and_name.entry(key).or_default().push(object);
        }
        Self { namespace: text(&record["namespace"]), by_kind_and_name }
    }

    /// The manifest with the cluster's values in its fields, or nothing if its object is gone.
    pub(super) fn view_of(&self, manifest: &Node) -> Option<Node> {
        let metadata = manifest.get("metadata")?;
        let kind = manifest.get("kind")?.as_str()?;
        let name = metadata.get("name")?.as_str()?;
        let own = metadata.get("namespace").and_then(Node::as_str);
        let namespace = own.filter(|it| !it.is_empty()).unwrap_or(self.namespace);
        let is_there =
            |it: &&&Value| it["metadata"]["namespace"].as_str().is_none_or(|it| it == namespace);
        let mut object =
            (*self.by_kind_and_name.get(&(kind, name))?.iter().find(is_there)?).clone();

        // The API server rewrites these fields, so they are not compared as it returns them.
        object["metadata"]["namespace"] = own.into();
        let decoded =
            |value: &Value| String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok();
        let data = object["data"].as_object().into_iter().flatten();
        object["stringData"] = data.map(|(key, value)| (key.clone(), decoded(value))).collect();
        let mut manifest = manifest.clone();
        let status = manifest.remove("status");
        let mut view = overlaid(&manifest, &object, false)?;
        status.map(|status| view.insert("status", status));
        Some(view)
    }
}

/// Fields that only the cluster has, such as defaults, are left out.
fn overlaid(wanted: &Node, live: &Value, is_quantity: bool) -> Option<Node> {
    if let Some(mapping) = wanted.as_mapping() {
        let entry = |(key, value)| {
            Some((key, overlaid(value, &live[key], is_quantity || QUANTITIES.contains(&key))?))
        };
        return Some(Node::mapping(mapping.iter().filter_map(entry)));
    }
    if let Some(items) = wanted.as_sequence() {
        let others = live.as_array().map_or(&[][..], Vec::as_slice);
        let item = |(at, item): (usize, &Node)| {
            let name = item.get("name").and_then(Node::as_str);
            let fits = |other: &&Value| name.is_none_or(|name| other["name"] == name);
            let other =
                others.get(at).filter(fits).or_else(|| name.and(others.iter().find(fits)))?;
            overlaid(item, other, is_quantity)
        };
        return Some(Node::sequence(items.iter().enumerate().filter_map(item)));
    }
    let written = wanted.as_str().unwrap_or_default();
    let is_same = match (wanted.scalar(Version::V1_1)?, live) {
        // The cluster fills in what is empty, and leaves out what is zero.
        (Scalar::Null | Scalar::Str(""), _)
        | (Scalar::Bool(false) | Scalar::Int(0), Value::Null) => true,
        (Scalar::Bool(truth), Value::Bool(other)) => truth == *other,
        (Scalar::Int(whole), Value::Number(other)) => other.as_i128() == Some(whole),
        (Scalar::Float(number), Value::Number(other)) => other.as_f64() == Some(number),
        (_, Value::String(other)) => {
            written == other || (is_quantity && are_equal_quantities(written, other))
        }
        _ => false,
    };
    if is_same {
        Some(wanted.clone())
    } else {
        caulk_yaml::to_node(live).ok().filter(|it| !it.is_null())
    }
}

fn are_equal_quantities(ours: &str, theirs: &str) -> bool {
    let amount = |text: &str| {
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let (prefix, base): (&str, f64) = match text[number.len()..].strip_suffix('i') {
            Some(prefix) => (prefix, 1024.0),
            None => (&text[number.len()..], 1000.0),
        };
        let prefixes = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
        let (_, power) =
            prefixes.into_iter().zip(-3..).find(|(it, _)| *it == prefix.replace('K', "k"))?;
        Some(number.parse::<f64>().ok()? * base.powi(power))
    };
    amount(ours)
        .zip(amount(theirs))
        .is_some_and(|(ours, theirs)| (ours - theirs).abs() <= ours.abs() * 1e-12)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_compared_by_amount() {
        for (ours, theirs) in [("0.5", "500m"), ("1024Mi", "1Gi"), ("1000", "1k"), ("1e3", "1k")] {
            assert!(are_equal_quantities(ours, theirs), "{ours}");
        }
        assert!(!are_equal_quantities("1G", "1Gi") && !are_equal_quantities("a", "b"));
    }
}
